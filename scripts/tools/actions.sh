system_program python3 python3
python3 -c 'import ensurepip' 2>/dev/null || system_packages python3-venv
# Not in bin/, which the tests put on PATH.
python3 -m venv "$prefix/venv"
"$prefix/venv/bin/pip" install --quiet --disable-pip-version-check zizmor==1.34.0
if command -v micromamba >/dev/null; then
  micromamba create -q -y -p "$prefix/conda" -c conda-forge --no-deps actionlint=1.7.12
else
  GOBIN=$prefix/conda/bin go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
fi
