#!/bin/bash
# The peers call the system's OpenBLAS, as matfit does. All get the processor's best kernel.
set -euo pipefail
if grep -qw avx512vl /proc/cpuinfo; then export OPENBLAS_CORETYPE=SkylakeX; fi
exec python3 "$(dirname "$0")/sparse.py" gpu "$@"
