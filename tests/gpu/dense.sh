#!/bin/bash
# The numerical cases of dense LU and QR on a real card, side by side; then the schedules for several
# GPUs, as separate streams and budgets on that card.
set -euo pipefail
cases=$(realpath "$(dirname "$0")/../dense/cases.py")
export OPENBLAS_NUM_THREADS=1

jobs=()
start() {
    local gpus=$1 folder
    folder=$(mktemp -d -p .)
    (cd "$folder" && MATFIT_LOGICAL_GPUS=$gpus "${PYTHON:-python3}" "$cases" "$2" \
        --device gpu --gpus "$gpus" --cpus 2) &
    jobs+=($!)
}

for case in types edges,pivoting slabs sides,mixed streaming singular condition,nist resume kept; do
    start 1 "$case"
done
start 2 streaming
start 3 slabs
start 4 resume

status=0
for job in "${jobs[@]}"; do wait "$job" || status=1; done
exit "$status"
