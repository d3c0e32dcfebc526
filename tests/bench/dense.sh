#!/bin/bash
# Debian's SciPy calls the system's OpenBLAS, as matfit does. Both get the processor's best kernel.
set -euo pipefail
if grep -qw avx512vl /proc/cpuinfo; then export OPENBLAS_CORETYPE=SkylakeX; fi
exec /usr/bin/python3 "$(dirname "$0")/dense_cpu.py" "$@"
