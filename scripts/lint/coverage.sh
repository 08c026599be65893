# The instruments that build the coverage map and record changed lines.
tools=${SPRAG_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/sprag-tests}
instruments=src/engine/tools
set -e

"$tools/python/bin/ruff" check --quiet --no-cache --line-length 120 --target-version py38 --select E,F,I,B,UP "$instruments"/python/{coverage,lines}
"$tools/python/bin/ruff" format --quiet --no-cache --line-length 120 --check "$instruments"/python/{coverage,lines}
"$tools/python/bin/mypy" --strict --no-error-summary --cache-dir /dev/null "$instruments"/python/{coverage,lines}/*.py

"$tools/node/bin/eslint" --no-config-lookup --rule '{no-unused-vars: 2, no-shadow: 2, eqeqeq: 2, prefer-const: 2}' \
  "$instruments"/node/{coverage,lines}/*js
"$tools/node/bin/tsc" --noEmit --checkJs --strict --skipLibCheck --target es2022 --module nodenext \
  --typeRoots "$tools/node/lib/node_modules/@types" --types node "$instruments"/node/{coverage,lines}/*js

shellcheck --shell=sh "$instruments"/*/coverage/*.sh

# The same command as at run time, with every warning an error.
build=$(mktemp -d)
trap 'rm -rf "$build"' EXIT
cp "$instruments"/jvm/coverage/{*.java,build.sh} "$build"
# shellcheck disable=SC2251 # The group ends the pipeline, so its status counts.
JDK_JAVAC_OPTIONS='-Xlint:all,-options -Werror' sh "$build/build.sh" 9.9 2>&1 | { ! grep -v '^NOTE: Picked up'; }
