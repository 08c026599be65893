# The files in deploy/. None of these needs a Docker engine, a running systemd or a cluster.
set -euo pipefail
tools=${SPRAG_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/sprag-tests}/deploy
PATH=$tools/venv/bin:$tools/conda/bin:$tools/conda/libexec/docker/cli-plugins:$PATH
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

hadolint deploy/Dockerfile
kubernetes-validate --strict --quiet --kubernetes-version 1.33 deploy/kubernetes/{namespace,server,worker}.yaml

cp deploy/compose.yaml "$scratch"
echo POSTGRES_PASSWORD=sample >"$scratch/.env"
compose=(docker-compose)
! docker compose version >/dev/null 2>&1 || compose=(docker compose)
(cd "$scratch" && "${compose[@]}" config --quiet)

# It wants the program to exist, and only warns of a key that it does not know.
sed 's|^ExecStart=/usr/local/bin/sprag|ExecStart=/bin/true|' deploy/sprag.service >"$scratch/sprag.service"
complaints=$(systemd-analyze verify "$scratch/sprag.service" 2>&1 | grep -F sprag.service || true)
[[ -z $complaints ]] || { echo "$complaints" >&2; exit 1; }
