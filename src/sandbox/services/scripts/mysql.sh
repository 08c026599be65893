options="--no-defaults --datadir=/sprag/data --loose-innodb-redo-log-capacity=16M --innodb-doublewrite=0 --skip-log-bin
    --innodb-flush-log-at-trx-commit=2 --innodb-use-native-aio=0"

initialize() {
    mysqld $options --initialize-insecure
}

# MySQL expects a plain password on a Unix socket, and a client that has used TCP sends an encrypted one.
serve() {
    exec perl "$RELAY" "$SOCKET" 127.0.0.1:3306 -- mysqld $options --bind-address=127.0.0.1 --skip-name-resolve \
        --socket=/tmp/mysql.sock --loose-mysqlx=0 --pid-file=/tmp/mysqld.pid
}

is_up() {
    mysqladmin --no-defaults --socket=/tmp/mysql.sock --user=root ping
}

# An SQL expression for any text.
text() {
    printf "CONVERT(X'%s' USING utf8mb4)" "$(printf %s "$1" | od -An -v -tx1 | tr -d ' \n')"
}

# Runs the statement that an expression gives.
execute() {
    echo "SET @statement = $1; PREPARE statement FROM @statement; EXECUTE statement;"
}

configure() {
    database="CONCAT('\`', REPLACE($(text "${MYSQL_DATABASE:-}"), '\`', '\`\`'), '\`')"
    user="QUOTE($(text "${MYSQL_USER:-}"))"
    {
        if [ -n "${MYSQL_DATABASE:-}" ]; then
            execute "CONCAT('CREATE DATABASE IF NOT EXISTS ', $database)"
        fi
        if [ "${MYSQL_USER:-root}" != root ]; then
            execute "CONCAT('CREATE USER ', $user, ' IDENTIFIED BY ', QUOTE($(text "${MYSQL_PASSWORD:-}")))"
            if [ -n "${MYSQL_DATABASE:-}" ]; then
                execute "CONCAT('GRANT ALL ON ', $database, '.* TO ', $user)"
            fi
        fi
        execute "CONCAT('CREATE USER root IDENTIFIED BY ', QUOTE($(text "${MYSQL_ROOT_PASSWORD:-}")))"
        echo 'GRANT ALL ON *.* TO root WITH GRANT OPTION;'
    } | mysql --no-defaults --socket=/tmp/mysql.sock --user=root --default-character-set=utf8mb4
}

log_in() {
    MYSQL_PWD=$2 mysqladmin --no-defaults --host=127.0.0.1 --user="$1" ping >/dev/null 2>&1 || :
}

# A user's first login needs TLS or the server's key, and some clients refuse both. In CI, a health check logs in first.
warm_up() {
    log_in root "${MYSQL_ROOT_PASSWORD:-}"
    if [ -n "${MYSQL_USER:-}" ]; then log_in "$MYSQL_USER" "${MYSQL_PASSWORD:-}"; fi
}
