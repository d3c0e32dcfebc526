#!/bin/bash
# MultiLogReg on a GPU against the CPU. MATFIT_TEST_WRAPPER, such as
# "compute-sanitizer --error-exitcode 9", goes before each GPU run.
set -euo pipefail
exec python3 "$(dirname "$0")/multilogreg_cases.py" "$@"
