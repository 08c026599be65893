# The newest major versions of the JavaScript tools. Not in bin/: a test chooses them by putting these folders first.
if command -v micromamba >/dev/null; then
  micromamba create -q -y -p "$prefix/node" -c conda-forge nodejs=24
else
  npm install --global --silent --prefix "$prefix/node" node@24
fi
PATH=$prefix/node/bin:$PATH npm install --global --silent --prefix "$prefix/tools" \
  vitest@5.1.2 @vitest/coverage-istanbul@5.1.2 mocha@12.0.3 typescript@7.1.2 eslint@10.17.0 pnpm@12.31.0
