perl -wc src/sandbox/network/relay.pl
perlcritic --quiet --severity 4 src/sandbox/network/relay.pl
