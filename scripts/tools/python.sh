system_program python3 python3
python3 -c 'import ensurepip' 2>/dev/null || system_packages python3-venv
python3 -m venv "$prefix"
"$prefix/bin/pip" install --quiet --disable-pip-version-check \
  pytest==9.2.0 pytest-rerunfailures==16.7 pytest-xdist==3.9.0 django==5.2.20 mypy==2.5.0 ruff==0.17.8 pylint==4.2.1
