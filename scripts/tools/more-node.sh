# Further JavaScript tools, and Pyright. Not in bin/: a test links this node_modules into its project, or puts its
# .bin on PATH. AVA and xo are the last versions that run on Node 20.
system_program npm nodejs npm
npm install --silent --no-audit --no-fund --prefix "$prefix" \
  ava@6.4.1 bun@1.5.0 @biomejs/biome@2.6.12 xo@1.2.3 oxlint@1.100.0 pyright@1.1.414 tap@21.8.0 borp@0.21.0
