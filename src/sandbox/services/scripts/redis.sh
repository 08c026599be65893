# Valkey's package has these programs too.

initialize() {
    mkdir $data
}

serve() {
    # With a save point, it writes its data when it is stopped.
    exec redis-server --port 0 --unixsocket "$SOCKET" --dir $data --save 86400 1 --loglevel warning
}

is_up() {
    [ "$(redis-cli -s "$SOCKET" ping)" = PONG ]
}

configure() {
    :
}
