#!/bin/bash
set -euo pipefail
# shellcheck source=best-kernel.bash
. "$(dirname "$0")/best-kernel.bash"
exec /usr/bin/python3 "$(dirname "$0")/sparse_symmetry.py" "$@"
