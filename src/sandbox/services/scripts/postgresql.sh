stop_signal=INT

initialize() {
    # The image sorts text as en_US does, a locale that many machines lack.
    set -- -D $data --username=postgres --auth=trust --encoding=UTF8 --nosync
    initdb "$@" --locale=en_US.UTF-8 2>/dev/null || initdb "$@" --locale=C.UTF-8
}

serve() {
    ln -s .s.PGSQL.5432 "$SOCKET"
    exec postgres -D $data -k "$SOCKETS" -c listen_addresses= -c fsync=off -c full_page_writes=off -c timezone=UTC \
        -c log_min_messages=fatal -c log_min_error_statement=panic
}

is_up() {
    # A connection before the server is ready logs a FATAL line, which would pass for the cause of a later failure.
    # Since version 10, the server writes its status to this file.
    grep -q '^ready' $data/postmaster.pid || grep -q '^9' $data/PG_VERSION || return
    pg_isready -h "$SOCKETS" -U postgres
}

configure() {
    user=${POSTGRES_USER:-postgres}
    psql -h "$SOCKETS" -U postgres -X -q -o /dev/null -v ON_ERROR_STOP=1 -v "user=$user" \
        -v "password=${POSTGRES_PASSWORD:-}" -v "database=${POSTGRES_DB:-$user}" \
        -v "method=${POSTGRES_HOST_AUTH_METHOD:-}" <<'SQL'
SELECT format('CREATE ROLE %I SUPERUSER CREATEDB CREATEROLE REPLICATION LOGIN', :'user') WHERE :'user' <> 'postgres' \gexec
SELECT format('ALTER ROLE %I PASSWORD %L', :'user', :'password') WHERE :'password' <> '' \gexec
SELECT format('CREATE DATABASE %I OWNER %I', :'database', :'user')
    WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = :'database') \gexec
COPY (SELECT 'local all all ' || CASE WHEN :'password' = '' OR :'method' = 'trust' THEN 'trust' ELSE 'md5' END)
    TO '/sprag/data/pg_hba.conf';
SELECT pg_reload_conf();
SQL
}
