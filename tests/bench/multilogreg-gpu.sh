#!/bin/bash
# A MultiLogReg pass on the GPU beside PyTorch's, sparse and dense.
set -euo pipefail
exec "${PYTHON:-python3}" -B "$(dirname "$0")/multilogreg_gpu.py" "$@"
