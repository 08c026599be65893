# Runs each test of a program in a process of its own, and notes which probes it reaches.
# `harness.sh` starts it with the file of filters and the command. That file's name is empty for rustdoc, and for a
# program with a harness of its own.
filters=$1
shift
markers=$SPRAG_RECORDINGS/markers
output=$SPRAG_RECORDINGS/output

# Moves the markers into the report, under a heading.
note() {
  { printf '%s\n' "$1" && ls "$markers" && echo end; } >>"$SPRAG_RECORDINGS/report"
  find "$markers" -type f -delete
}

filtered() {
  while read -r filter; do set -- "$@" "$filter"; done <"${filters:-/dev/null}"
  "$@"
}

together() {
  filtered "$@"
  status=$?
  note together
  exit "$status"
}

# Build scripts and procedural macros have run by now.
note build
[ -n "$filters" ] || together "$@"
tests=$(filtered "$1" --list --format terse | sed -n 's/: test$//p')
[ -n "$tests" ] || together "$@"

all_passed=true
: >"$output"
for test in $tests; do
  verdict=passed
  "$@" --exact "$test" >>"$output" || verdict=failed all_passed=false
  note "$verdict $test"
done

# If a test fails alone, run them all together and report that.
$all_passed || together "$@"
cat "$output"
