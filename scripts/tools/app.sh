compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || system_program initdb postgresql
system_program chromedriver chromium chromium-driver fonts-dejavu-core
