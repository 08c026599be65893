python3 -c 'import ensurepip' 2>/dev/null || system_packages python3-venv
system_program perlcritic libperl-critic-perl
# Each in a folder of its own, not in bin/: which installer is on PATH decides which one Sprag uses.
for tool in uv==0.13.8 poetry==2.5.1; do
  python3 -m venv "$prefix/${tool%==*}"
  "$prefix/${tool%==*}/bin/pip" install --quiet --disable-pip-version-check "$tool"
done
npm install --global --silent --prefix "$prefix/pnpm" pnpm@10.34.9
npm install --global --silent --prefix "$prefix/yarn" yarn@1.22.22
npm install --global --silent --prefix "$prefix/yarn-berry" @yarnpkg/cli-dist@4.18.1
