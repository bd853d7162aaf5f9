#!/bin/bash
# A stand-in for GitHub's runner. Like the real run.sh it needs bash, which can also open sockets.
# It holds one request open as its line to the server, which sends it one message a line.

server=@SERVER@
config=$ACTIONS_RUNNER_INPUT_JITCONFIG
unset ACTIONS_RUNNER_INPUT_JITCONFIG
cd "$(dirname "$0")" || exit 1
[ -n "$config" ] || config=$(cat .runner) || exit 1 # What config.sh left.

say() { printf '%s: %s\n' "$(date -u '+%Y-%m-%d %H:%M:%SZ')" "$1"; }

# Posts the config to a path, and leaves the reply on descriptor 3.
post() {
    exec 3<>"/dev/tcp/$server" || return
    printf 'POST /_runner/%s HTTP/1.0\r\nHost: github\r\nContent-Length: %s\r\n\r\n%s' \
        "$1" "${#config}" "$config" >&3
    while read -r header <&3 && [ "$header" != $'\r' ]; do :; done
}

work() {
    trap 'kill "$step" 2>/dev/null; exit' TERM
    mkdir -p _work && printf '%b' "$1" >_job.sh
    (cd _work && exec bash -e ../_job.sh) &
    step=$!
    wait "$step"
    post "result/$?"
}

trap '[ -z "$worker" ] || kill "$worker" 2>/dev/null' EXIT
trap 'echo "The runner has received a shutdown signal."; exit 143' TERM INT

worker=
post listen || exit 1
while read -r kind first second <&3; do
    case $kind in
    online)
        echo "Connected to GitHub"
        say "Listening for Jobs"
        ;;
    job)
        printf -v name '%b' "$first"
        say "Running job: $name"
        work "$second" 3<&- & # Without the line, so that it closes when this process dies.
        worker=$!
        ;;
    rest)
        say "Job $name completed with result: $first"
        worker=
        ;;
    done)
        say "Job $name completed with result: $first"
        exit 0
        ;;
    deleted)
        echo "The runner registration has been deleted from the server."
        exit 0
        ;;
    esac
done
echo "The connection to GitHub was lost." >&2
exit 1
