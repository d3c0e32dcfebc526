#!/bin/bash
# The memory promise on a GPU that nothing else uses and, meanwhile, on its host's cores.
# A card's memory is read as a whole, so its jobs run one at a time.
set -euo pipefail
promise=$(realpath "$(dirname "$0")/../planner/promise.py")
export MATFIT_SITE=/dev/null OPENBLAS_NUM_THREADS=1
mkdir cpu gpu
(cd cpu && exec python3 "$promise" lu:6 qr:6 multilogreg:6 sparse:4 large_square_lu:1 \
    --reblocked 3 --cpus "$(nproc)") >cpu.log 2>&1 &
on_cpus=$!
status=0
(cd gpu && exec python3 "$promise" lu:2 qr:3 multilogreg:3 sparse_qr:1 large_square_lu:1 \
    card_lu:1 card_qr:1 --reblocked 2 --device gpu --scale 2 --cpus 2) || status=1
wait "$on_cpus" || status=1
cat cpu.log
exit "$status"
