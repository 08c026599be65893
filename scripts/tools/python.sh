system_program python3 python3
python3 -c 'import ensurepip' 2>/dev/null || system_packages python3-venv
python3 -m venv "$prefix"
"$prefix/bin/pip" install --quiet --disable-pip-version-check \
  pytest==9.2.0 pytest-rerunfailures==16.7 pytest-xdist==3.9.0 django==5.2.20 mypy==2.5.0 ruff==0.17.8 pylint==4.2.1
# pytest compiles its plugins in a way of its own, and cannot store the result from inside the sandbox.
mkdir -p "$prefix/warm-up"
echo 'def test_nothing(): pass' >"$prefix/warm-up/test_nothing.py"
env --unset PYTHONDONTWRITEBYTECODE "$prefix/bin/pytest" --quiet --numprocesses 1 "$prefix/warm-up" >/dev/null
rm -r "$prefix/warm-up"
