# SC2154: the tool scripts get $prefix from scripts/install-test-tools.
shellcheck --shell=bash --exclude=SC2154 .ci/run scripts/test scripts/check-packaging scripts/install-* scripts/*/*.sh
