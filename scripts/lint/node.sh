# The reporters that Sprag hands to Vitest, Mocha and Node. tsc checks their types, and with them undefined names.
tools=${SPRAG_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/sprag-tests}/node
reporters=(src/engine/tools/node/{,warm/}*.[cm]js)
"$tools/bin/eslint" --no-config-lookup --rule '{no-unused-vars: 2, no-shadow: 2, eqeqeq: 2, prefer-const: 2}' "${reporters[@]}"
"$tools/bin/tsc" --noEmit --checkJs --strict --skipLibCheck --target es2022 --module nodenext \
  --typeRoots "$tools/lib/node_modules/@types" --types node "${reporters[@]}"
