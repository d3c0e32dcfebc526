#!/bin/bash
# A sample of tests/conformance on a real card, and then as three logical GPUs on it.
set -euo pipefail
export OPENBLAS_NUM_THREADS=1
tests=$(dirname "$0")/../conformance

conform() {
    "${PYTHON:-python3}" -B "$tests/suite.py" --sample --jobs 14 "$@"
}

status=0
conform --gpus 1 --path 'lu,qr-*,tsqr,version-1' || status=1
# Only a full matrix has fronts that are large enough for the card.
conform --gpus 1 --path 'sparse-qr-*' --mode fresh --size least \
    --cover matrix path,type,precision || status=1
MATFIT_LOGICAL_GPUS=3 conform --gpus 3 --path 'lu,qr-*,tsqr' --mode fresh --size large \
    --cover matrix path,precision || status=1
"${PYTHON:-python3}" -B "$tests/drawn.py" --device gpu --path dense,streamed \
    --graded 54,180,182,265 --dependent 9,24 || status=1
exit "$status"
