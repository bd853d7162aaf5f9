#!/bin/bash
# A stand-in for the runner's config.sh. It registers a runner that takes job after job.

cd "$(dirname "$0")" || exit 1
body=$(printf '%s\n' "$ACTIONS_RUNNER_INPUT_TOKEN" "$ACTIONS_RUNNER_INPUT_NAME" \
    "$ACTIONS_RUNNER_INPUT_LABELS" "$ACTIONS_RUNNER_INPUT_RUNNERGROUP" | base64 | tr -d '\n')
exec 3<>/dev/tcp/@SERVER@ || exit 1
printf 'POST /_runner/configure HTTP/1.0\r\nHost: github\r\nContent-Length: %s\r\n\r\n%s' \
    "${#body}" "$body" >&3
read -r _ status _ <&3
while read -r header <&3 && [ "$header" != $'\r' ]; do :; done
if [ "$status" != 200 ]; then
    cat <&3
    exit 1
fi
cat <&3 >.runner
echo "Runner successfully added"
