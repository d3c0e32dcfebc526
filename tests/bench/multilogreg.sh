#!/bin/bash
# MultiLogReg on the CPU beside scikit-learn and beside two bare gemms. The full sizes take minutes
# on few cores, so the default is a quarter of them: MATFIT_BENCH_SCALE=1 gives the whole.
set -euo pipefail
exec "${PYTHON:-/usr/bin/python3}" -B "$(dirname "$0")/multilogreg_cpu.py" "$@"
