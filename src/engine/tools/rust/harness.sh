#!/bin/sh
# Cargo starts test programs and rustdoc through this script, which has them report in JSON and marks where each begins
# and ends. The variable that allows that format is set only here: around cargo it would change the build.
unset RUSTDOC
if [ -n "$SPRAG_INSIDE" ]; then
  # Rustdoc runs each example through the same script.
  exec "$@"
fi
filters=
if [ -f "$1" ]; then
  program=$1
  if [ -f "$SPRAG_PRELOAD" ]; then
    export LD_PRELOAD="$SPRAG_PRELOAD $LD_PRELOAD"
  fi
  # A target with `harness = false` knows none of libtest's flags.
  if grep -q RUST_TEST_SHUFFLE_SEED "$program"; then
    set -- "$@" -Z unstable-options --format json --report-time
    filters=${0%/*}/filters
  fi
elif [ -n "$SPRAG_SKIP_DOCTESTS" ]; then
  exit 0
else
  program=
  set -- rustdoc "$@" --test-args '-Z unstable-options --format json --report-time'
fi
if [ -n "$SPRAG_EACH_TEST" ]; then
  set -- sh "$SPRAG_EACH_TEST" "$filters" "$@"
else
  while read -r filter; do set -- "$@" "$filter"; done <"${filters:-/dev/null}"
fi
printf '\n{"type": "begin", "program": "%s"}\n' "${program##*/}"
SPRAG_INSIDE=1 RUSTC_BOOTSTRAP=1 "$@"
status=$?
printf '\n{"type": "end", "status": %s}\n' "$status"
exit "$status"
