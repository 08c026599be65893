compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || system_program initdb postgresql
