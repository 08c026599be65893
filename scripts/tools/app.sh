compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || system_program initdb postgresql
system_program chromedriver chromium chromium-driver fonts-dejavu-core
npm install --silent --no-audit --no-fund --ignore-scripts --prefix "$prefix" mermaid@13.0.0
