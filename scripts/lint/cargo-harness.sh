shellcheck src/engine/tools/rust/harness.sh
