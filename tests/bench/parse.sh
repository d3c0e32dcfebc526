#!/bin/bash
# Text parsing: speed for each core, with threads, and at ten times the size.
set -euo pipefail
OPENBLAS_NUM_THREADS=1 /usr/bin/python3 -B "$(dirname "$0")/parse.py" "$MATFIT_BUILD" "$PWD" \
    "${PARSE_MEGABYTES:-60}"
