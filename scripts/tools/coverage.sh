# For repositories with `setup: []`, whose maps are built with the coverage.py on PATH.
system_program python3 python3
python3 -c 'import ensurepip' 2>/dev/null || system_packages python3-venv
python3 -m venv "$prefix/venv"
"$prefix/venv/bin/pip" install --quiet --disable-pip-version-check coverage==7.18.0
# Only this program: the virtualenv's Python would hide the one that has pytest.
mkdir -p "$prefix/bin"
ln -sf ../venv/bin/coverage "$prefix/bin/"
