# conda-forge's build where micromamba is at hand: compiling the linter takes minutes.
if command -v micromamba >/dev/null; then
  micromamba create -q -y -p "$prefix/conda" -c conda-forge --no-deps golangci-lint=2.12.2
  mkdir -p "$prefix/bin"
  ln -sf ../conda/bin/golangci-lint "$prefix/bin/"
else
  GOBIN=$prefix/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2
fi
