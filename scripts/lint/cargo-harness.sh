set -e
shellcheck --shell=sh src/engine/tools/rust/*.sh
library=src/engine/tools/rust/stack_dump_library.rs
rustfmt --check "$library"
build=$(mktemp -d)
trap 'rm -rf "$build"' EXIT
clippy-driver --edition=2021 --crate-type=cdylib --emit=metadata -D warnings --out-dir "$build" "$library"
