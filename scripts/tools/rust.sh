cargo clippy --version >/dev/null 2>&1 || rustup component add clippy
