# Runs one server. The script of its kind comes first, and defines:
#   initialize  makes an empty data folder, without any of the repository's variables
#   serve       replaces the shell with the server
#   is_up       succeeds once the server answers
#   configure   creates the users and databases that the image's variables ask for
#   warm_up     if it is defined, runs after every start
# The variables are a repository's text, so they must only ever be data to the shell and to SQL.
set -eu
data=/sprag/data saved=/sprag/saved

case $1 in
initialize) initialize; exit ;;
new) rm -rf $data; cp -a "$TEMPLATE/data" $data ;;
save) rm -rf $saved; cp -a $data $saved ;;
restore) rm -rf $data; cp -a $saved $data ;;
esac
find "$SOCKETS" -mindepth 1 -delete

(
    trap 'kill -s KILL $$' EXIT
    until [ -S "$SOCKET" ] && is_up >/dev/null 2>&1; do sleep 0.02; done
    if [ "$1" = new ]; then configure; fi
    if command -v warm_up >/dev/null; then warm_up; fi
    : >/tmp/ready
    perl -e 'select undef, undef, undef, 0.02 until -e $ARGV[0]' "$STOP_FILE"
    trap - EXIT
    kill -s "${stop_signal:-TERM}" $$
) &
serve
