/** How much of one stream is kept on disk: its start, and its end. */
export const HEAD_BYTES = 64 * 1024 * 1024;
export const TAIL_BYTES = 256 * 1024;

/** A command's variables travel under this prefix, so that none of them, PATH above all, acts outside the sandbox. */
export const ENV_PREFIX = "DEPUTE_ENV_";

/** Signals `$job`. With no pid namespace, a process that left its group is found by the mark that it inherited. */
export const SIGNAL_ALL = `signal_all() {
  strays=
  [ "$sweep" != sweep ] || strays=$(grep -lsxzF "DEPUTE_COMMAND=$PWD" /proc/[0-9]*/environ)
  kill -$1 -- -$job \${strays//[!0-9]/ }
}`;

/**
 * Supervises one command from outside the sandbox, and needs no runner to finish. It works in the command's record:
 * `claim` links to its identity, and `exit` appears last. Kept to what bash 3.2 knows, for macOS.
 */
export const WRAPPER = `
seconds=$1 stdin=$2 stderr=$3 lifetime=$4 sweep=$5 kilobytes=$6; shift 6
read -r identity || exit
ending=
trap 'ending=\${ending:-stopped}' TERM INT HUP
trap 'ending=\${ending:-timeout}' ALRM
trap 'exec 7>&-' USR1
[ "$stdin" != pipe ] || mkfifo stdin
ln -sn "$identity" claim || exit

# Past the size limit tee fails on the file, and goes on feeding tail.
collect() { trap '' XFSZ; ulimit -f $2; tee "$1" | tail -c ${TAIL_BYTES} >"$1.tail"; }
exec 5> >(collect output $kilobytes); collectors=$!
if [ "$stderr" = apart ]; then exec 6> >(exec 5>&-; collect errors ${HEAD_BYTES / 1024}); collectors="$collectors $!"; else exec 6>&5; fi
if [ "$stdin" = pipe ]; then exec 7<>stdin; stdin=stdin; fi
exec 8<"$stdin"

set -m
DEPUTE_COMMAND=$PWD "$@" 3>&1 <&8 >&5 2>&6 4<script 5>&- 6>&- 7>&- 8<&- & job=$!
exec 5>&- 6>&- 8<&-
{ sleep "$seconds"; kill -ALRM $$ || kill -KILL -$job; } 7>&- & watchers=-$!
if [ "$lifetime" = runner ]; then { read -r; kill -TERM $$; } 7>&- & watchers="$watchers -$!"; fi
set +m

while [ -z "$ending" ] && kill -0 $job; do wait $job; done
[ -n "$ending" ] || { wait $job; ending=$?; }

# Waits on the output rather than the group, which a zombie can keep in being.
drain() { for pause in .002 .004 .01 .02 .05 .1 .1 .2 .2 .3; do kill -0 $collectors || return; sleep $pause; done; }
${SIGNAL_ALL}
signal_all TERM; drain; signal_all KILL
kill -KILL -- $watchers
drain
echo "$ending" >exit.new && mv exit.new exit
kill -KILL 0
`;

/** Runs inside the sandbox: takes up the variables, then the script, which could be too long for an argument. */
export const ENTRY = [
  // Tells the runner that the sandbox stands. A subshell takes the SIGPIPE if the runner has died by now.
  "(echo >&3) 2>/dev/null",
  "exec 3>&-",
  `for __name in \${!${ENV_PREFIX}@}; do export -n $__name; export "\${__name#${ENV_PREFIX}}=\${!__name}"; done`,
  `IFS= read -rd '' __script <&4`,
  "exec 4<&-",
  'cd -- "$1" || exit',
  "shift",
  'eval "$__script"',
].join("; ");
