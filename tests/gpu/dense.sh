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

for case in types edges,pivoting slabs by_rows,determinant cholesky not_definite sides,mixed streaming,long_columns singular condition,streamed_condition resume kept stages many_sides,kept_alone; do
    start 1 "$case"
done
start 2 streaming
start 3 slabs
start 4 resume

# Where compute-sanitizer is installed, it watches a short run of each schedule.
sanitize() {
    mkdir "sanitized-$1" && cd "sanitized-$1"
    printf '%s\n' "job: $2" "precision: $5" "inputs:" "  A: {generate: random, rows: $3, cols: $4}" \
        "  B: {generate: ones, rows: $3, cols: 1}" >job.yaml
    MATFIT_LOGICAL_GPUS=$1 compute-sanitizer --error-exitcode 9 \
        matfit run job.yaml --quiet --device gpu --gpus "$1" --cpus 2 | tail -n 5
    echo "ok $2 of $3 x $4 on $1 under compute-sanitizer"
}
if command -v compute-sanitizer >/dev/null; then
    sanitize 1 lu 700 700 mixed & jobs+=($!)
    sanitize 2 qr 200000 20 double & jobs+=($!)
    sanitize 3 lu 1500 1500 double & jobs+=($!)
    sanitize 4 qr 900 700 double & jobs+=($!)
fi

status=0
for job in "${jobs[@]}"; do wait "$job" || status=1; done
exit "$status"
