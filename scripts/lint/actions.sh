# The Action, the release workflow, and the workflow that the manual shows.
set -euo pipefail
tools=${SPRAG_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/sprag-tests}/actions
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

# actionlint reads an action only through a workflow that uses it.
mkdir -p "$scratch/.git" "$scratch/.github/workflows"
cp action.yml "$scratch"
cp .github/workflows/*.yml "$scratch/.github/workflows"
awk '/^```/ && copies { exit } copies; /^```yaml/ { copies = 1 }' docs/action.md |
  sed 's|OWNER/sprag@.*|./|' >"$scratch/.github/workflows/manual.yml"
(cd "$scratch" && "$tools/conda/bin/actionlint")

"$tools/venv/bin/zizmor" --offline --quiet --persona pedantic action.yml .github/workflows/*.yml
