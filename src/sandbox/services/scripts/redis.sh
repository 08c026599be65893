# Valkey's package has these programs too.

initialize() {
    mkdir $data
}

serve() {
    # With a save point, it writes its data when it is stopped.
    exec redis-server --port 0 --unixsocket "$SOCKET" --dir $data --save 86400 1 --loglevel warning \
        --requirepass "${REDIS_PASSWORD:-}"
}

is_up() {
    [ "$(REDISCLI_AUTH=${REDIS_PASSWORD:-} redis-cli -s "$SOCKET" ping)" = PONG ]
}

configure() {
    :
}
