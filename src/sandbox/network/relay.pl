#!/usr/bin/perl
# Usage: relay.pl PORT SOCKET COMMAND...
# Runs COMMAND while connections to PORT on loopback are passed on to the Unix socket SOCKET.
use strict;
use warnings;
use IO::Socket::INET;
use IO::Socket::UNIX;
use Socket qw(IPPROTO_TCP TCP_NODELAY);

my ( $port, $socket, @command ) = @ARGV;
my $listener = IO::Socket::INET->new( LocalAddr => '127.0.0.1', LocalPort => $port, Listen => 256 )
  or die "relay: cannot listen: $!\n";

sub pump {
    my ( $from, $to ) = @_;
    while ( sysread $from, my $bytes, 65_536 ) {
        print {$to} $bytes or last;
    }
    shutdown $to, 1;
    exit;
}

# Forked twice, so that the command does not find the relay among its children.
if ( my $child = fork // die "relay: cannot fork: $!\n" ) {
    waitpid $child, 0;
    exec { $command[0] } @command or die "relay: cannot start the command: $!\n";
}
exit if fork;
local $SIG{CHLD} = 'IGNORE';
while (1) {
    my $client = $listener->accept or next;
    next if fork // 1;

    # Otherwise the end of each answer on a kept connection waits 40 ms for an acknowledgement.
    setsockopt $client, IPPROTO_TCP, TCP_NODELAY, 1;
    my $proxy = IO::Socket::UNIX->new( Peer => $socket ) or exit;
    pump( fork() ? ( $client, $proxy ) : ( $proxy, $client ) );
}
