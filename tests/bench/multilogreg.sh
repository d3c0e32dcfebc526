#!/bin/bash
# MultiLogReg on the CPU beside scikit-learn and beside two bare gemms. MATFIT_BENCH_SCALE scales
# the rows; the dense case has fewer on less than 8 cores.
set -euo pipefail
# shellcheck source=best-kernel.bash
. "$(dirname "$0")/best-kernel.bash"
exec "${PYTHON:-/usr/bin/python3}" -B "$(dirname "$0")/multilogreg_cpu.py" "$@"
