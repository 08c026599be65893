initialize() {
    mkdir $data
}

has_root_user() {
    [ -n "${MONGO_INITDB_ROOT_USERNAME:-}" ] && [ -n "${MONGO_INITDB_ROOT_PASSWORD:-}" ]
}

serve() {
    set -- --dbpath $data --bind_ip "$SOCKET" --nounixsocket --quiet --wiredTigerCacheSizeGB 0.25 \
        --setParameter diagnosticDataCollectionEnabled=false --wiredTigerEngineConfigString 'log=(file_max=2MB,prealloc=false)'
    if has_root_user; then set -- "$@" --auth; fi
    exec mongod "$@"
}

is_up() {
    perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(Peer => $ENV{SOCKET}) or exit 1'
}

# conda-forge has no MongoDB shell, so this sends `createUser` as an OP_MSG of the wire protocol.
configure() {
    has_root_user || return 0
    perl -MIO::Socket::UNIX - <<'PERL'
sub document { my $fields = join '', @_; pack('V', 5 + length $fields) . "$fields\0" }
sub string { my ($name, $text) = @_; "\x02$name\0" . pack('V/a*', "$text\0") }
my $command = document(
    string(createUser => $ENV{MONGO_INITDB_ROOT_USERNAME}),
    string(pwd => $ENV{MONGO_INITDB_ROOT_PASSWORD}),
    "\x04roles\0" . document(string(0 => 'root')),
    string('$db' => 'admin'),
);
my $server = IO::Socket::UNIX->new(Peer => $ENV{SOCKET}) or die "error: cannot connect: $!\n";
print {$server} pack('V5 C', 21 + length $command, 1, 0, 2013, 0, 0), $command;
sysread $server, my $reply, 65536;
exit if index($reply, "\x01ok\0" . pack('d<', 1)) >= 0;
die 'error: the root user was refused: ', $reply =~ /errmsg\0.{4}([^\0]*)/s, "\n";
PERL
}
