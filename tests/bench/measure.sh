#!/bin/bash
# What matfit measure costs a command, and how close its peak comes to a known one.
set -euo pipefail
SECONDS_EACH=${SECONDS_EACH:-60}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# cost NAME SCRIPT: the script's last act is to note the meter's own peak.
cost() {
    matfit measure --quiet --output out -- sh -c "$2; grep VmHWM /proc/\$PPID/status >own"
    jq -r --arg name "$1" --argjson own "$(tr -dc 0-9 <own)" '.measured
        | [$name, 100 * .metering_cpu_seconds / .seconds, $own / 1024, .mem_peak_bytes / 1048576]
        | @sh' out/report.json | xargs printf '%-34s%9.2f%%%8.1f%12.0f\n'
}

printf '%-34s%10s%8s%12s\n' "command (targets: 1% and 10M)" "of a core" "own MiB" "peak MiB"
cost "one process" "sleep $SECONDS_EACH"
cost "64 processes" "for n in \$(seq 64); do sleep $SECONDS_EACH & done; wait"
cost "20 new processes a second" "for n in \$(seq $((20 * SECONDS_EACH))); do sleep 0.05; done"
cost "1G shared by 8 forks" "/usr/bin/python3 -ISc 'import os, time
held = b\"x\" * (1 << 30)
forks = [os.fork() for _ in range(3)]
time.sleep($SECONDS_EACH)'"
cost "a spike of 1.5G" "sleep $SECONDS_EACH; /usr/bin/python3 -ISc 'b\"x\" * (1536 << 20)'"
