#!/bin/bash
# Regressions on a card against NumPy, side by side; the last two on three logical GPUs.
set -euo pipefail
tests=$(realpath "$(dirname "$0")/..")
export OPENBLAS_NUM_THREADS=1 PYTHONPATH=$tests/gpu:$tests/regression:$tests/formats

jobs=()
start() {
    MATFIT_LOGICAL_GPUS=$1 REGRESSION_FLAGS="--device gpu --gpus $1 --cpus 2" \
        "${PYTHON:-python3}" -B -m unittest "regression_cases.Card.test_$2" &
    jobs+=($!)
}

for case in streamed panels sparse ridge table least_norm single; do
    start 1 "$case"
done
start 3 streamed
start 3 least_norm

status=0
for job in "${jobs[@]}"; do wait "$job" || status=1; done
exit "$status"
