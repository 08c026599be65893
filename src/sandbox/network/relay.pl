#!/usr/bin/perl
# Usage: relay.pl [FROM TO]... -- COMMAND...
# Runs COMMAND while connections to each FROM are passed on to its TO. Either is ADDRESS:PORT or a Unix socket's path.
use strict;
use warnings;
use IO::Select;
use IO::Socket::IP;
use IO::Socket::UNIX;
use Socket qw(IPPROTO_TCP TCP_NODELAY);

sub listen_on {
    my ($from) = @_;
    return IO::Socket::UNIX->new( Local => $from, Listen => 1024 ) if $from =~ m{^/};
    return IO::Socket::IP->new( LocalHost => $from, Listen => 1024, GetAddrInfoFlags => 0 );
}

sub connect_to {
    my ($to) = @_;
    return IO::Socket::UNIX->new( Peer => $to ) if $to =~ m{^/};
    return IO::Socket::IP->new( PeerHost => $to, GetAddrInfoFlags => 0 );
}

my ( $listeners, %target_of ) = ( IO::Select->new );
while ( ( my $from = shift ) ne '--' ) {
    my ( $to, $listener ) = ( shift, scalar listen_on($from) );

    # The kernel may lack IPv6.
    next if !$listener && $from =~ /^\[/;
    $listeners->add( $listener // die "relay: cannot listen on $from: $!\n" );
    $target_of{$listener} = $to;
}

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
    exec { $ARGV[0] } @ARGV or die "relay: cannot start the command: $!\n";
}
exit if fork;

# Test scripts signal their whole process group to clean up.
setpgrp;
local $SIG{CHLD} = 'IGNORE';
while (1) {
    for my $listener ( $listeners->can_read ) {
        my $client = $listener->accept or next;
        next if fork // 1;
        my $server = connect_to( $target_of{$listener} ) or exit;
        $_->setsockopt( IPPROTO_TCP, TCP_NODELAY, 1 ) for grep { $_->isa('IO::Socket::IP') } $client, $server;
        pump( fork() ? ( $client, $server ) : ( $server, $client ) );
    }
}
