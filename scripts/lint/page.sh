# The script of the history's HTML page.
set -e
tools=${SPRAG_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/sprag-tests}/node
script=src/report/history/html/page.js
"$tools/bin/eslint" --no-config-lookup --rule '{no-unused-vars: 2, no-shadow: 2, eqeqeq: 2, prefer-const: 2}' "$script"
"$tools/bin/tsc" --noEmit --checkJs --strict --target es2022 --lib es2022,dom,dom.iterable "$script"
