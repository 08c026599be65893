# The plugins that Sprag hands to pytest and Django.
tools=${SPRAG_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/sprag-tests}/python/bin
plugins=src/engine/tools/python
"$tools/ruff" check --quiet --no-cache --line-length 120 --target-version py38 --select E,F,I,B,UP "$plugins"
"$tools/ruff" format --quiet --no-cache --line-length 120 --check "$plugins"
"$tools/mypy" --strict --ignore-missing-imports --no-error-summary --cache-dir /dev/null "$plugins"/*.py
