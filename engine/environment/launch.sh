# Read by the script that `launcher.py` writes for one call. That script runs inside the sandbox, once for
# each command, and has set $probe_engine_folder. Every name here has a prefix, since the task's own
# variables are exported beside them.

probe_engine_sleep=$(command -v sleep)

# PostgreSQL refuses to run as root. In a user namespace of its own, root is `nobody` and keeps its files.
probe_engine_not_as_root() {
    if [ "${EUID:-$(id -u)}" = 0 ]; then exec unshare --user "$@"; else exec "$@"; fi
}

# Arguments: a log file, and the words that the server writes there once it takes connections.
probe_engine_logged() {
    while IFS= read -r probe_engine_line; do
        case $probe_engine_line in *"$2"*) return 0 ;; esac
    done <"$1"
    return 1
}

# Arguments: the service's number, and the command that runs it.
probe_engine_start() {
    : >"$probe_engine_folder/$1.log"
    (eval "$2") </dev/null >>"$probe_engine_folder/$1.log" 2>&1 &
    eval "probe_engine_pid_$1=$!"
    echo $! >"$probe_engine_folder/$1.pid"
}

# Arguments: the service's number, a command that passes once it is ready, and the seconds that it may take.
probe_engine_await() {
    eval "probe_engine_pid=\$probe_engine_pid_$1"
    probe_engine_deadline=$((${SECONDS:-0} + $3))
    until (eval "$2") </dev/null >"$probe_engine_folder/ready.log" 2>&1; do
        # A server that goes into the background by itself ends with 0.
        if ! kill -0 "$probe_engine_pid" 2>/dev/null && ! wait "$probe_engine_pid"; then
            probe_engine_give_up "$1" "It ended before it was ready."
        elif [ "${SECONDS:-0}" -ge "$probe_engine_deadline" ]; then
            probe_engine_give_up "$1" "It was not ready after $3 seconds."
        fi
        "$probe_engine_sleep" 0.02
    done
}

probe_engine_give_up() {
    printf %s "$1" >"$probe_engine_folder/failed"
    command -p cat "$probe_engine_folder/$1.log" "$probe_engine_folder/ready.log"
    echo "$2"
    exit 1
}

# Arguments: the service's number, and the signal that makes it save its data and end.
probe_engine_stop() {
    eval "probe_engine_pid=\$probe_engine_pid_$1"
    kill -s "$2" "$probe_engine_pid" 2>/dev/null || return 0
    probe_engine_tries=500
    while kill -0 "$probe_engine_pid" 2>/dev/null && [ $((probe_engine_tries -= 1)) -gt 0 ]; do
        "$probe_engine_sleep" 0.02
    done
}

# With no sandbox, nothing else would end the servers if the worker, whose id is the argument, were killed.
probe_engine_end_with() {
    {
        while kill -0 "$1"; do "$probe_engine_sleep" 0.2; done
        kill -9 0
    } </dev/null >/dev/null 2>&1 &
}

# The kernel counts what was tried in vain in the sandbox's own network. The argument names the copy.
probe_engine_keep_counters() {
    command -p cat /proc/net/snmp /proc/net/snmp6 >"$probe_engine_folder/$1" 2>/dev/null
}
