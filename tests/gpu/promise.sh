#!/bin/bash
# The memory promise on a GPU that nothing else uses, and on all of its host's cores.
set -euo pipefail
promise=$(realpath "$(dirname "$0")/../planner/promise.py")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
export MATFIT_SITE=/dev/null
status=0
python3 "$promise" lu:6 qr:6 multilogreg:6 sparse_qr:2 --device gpu --scale 3 || status=1
python3 "$promise" large_square_lu:1 large_wide_qr:1 large_model:1 large_data:1 --device gpu ||
    status=1
python3 "$promise" lu:6 qr:6 multilogreg:6 sparse:4 large_square_lu:1 --scale 2 --cpus "$(nproc)" ||
    status=1
exit "$status"
