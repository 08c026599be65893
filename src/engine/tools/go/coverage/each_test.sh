# Started by `go test -exec` in a package's folder, with the test program and its flags.
# Go writes one profile a process, so each test gets a process of its own.
program=$1
shift
pattern=.
own_counters=
for flag; do
  case $flag in
    -test.run=*) pattern=${flag#*=} ;;
    -test.gocoverdir=*) own_counters=-test.gocoverdir= ;;
  esac
done
work=$(mktemp -d "$SPRAG_RECORDINGS/XXXXXX")
report=$work.profiles

alone() {
  name=$1
  shift
  : >"$work/profile"
  : >"$work/log"
  "$program" "$@" "-test.run=^$name\$" ${own_counters:+"$own_counters"} \
    "-test.coverprofile=$work/profile" "-test.testlogfile=$work/log"
}

# With no test, only the packages' initialisers and TestMain run.
alone '' "$@" >/dev/null 2>&1 || exec "$program" "$@"
{ echo "folder $PWD" && cat "$work/profile"; } >"$report"
tests=$("$program" "-test.list=$pattern" 2>/dev/null | grep -E '^(Test|Example|Fuzz)[^ ]*$') || exec "$program" "$@"

all_passed=true
for test in $tests; do
  verdict=passed
  alone "$test" "$@" >>"$work/output" 2>&1 || verdict=failed all_passed=false
  echo "$verdict $test"
  grep -ahE '^(open|chdir) |^getenv PATH$| [1-9][0-9]*$' "$work/profile" "$work/log"
  echo end
done >>"$report"

# A test that fails alone may pass in its usual company, and that is the result to keep.
$all_passed || exec "$program" "$@"
cat "$work/output"
