#!/bin/bash
# A regression on a table, from CSV and from Parquet, beside pandas with statsmodels.
# REGRESSION_ROWS sets the rows. Debian has no pyarrow, so the peers come from pip unless PYTHON has them.
set -euo pipefail
python=${PYTHON:-/usr/bin/python3}
if ! "$python" -c 'import pandas, pyarrow, statsmodels' 2>/dev/null; then
    "$python" -m venv peers
    peers/bin/pip install --quiet pandas pyarrow statsmodels
    python=$PWD/peers/bin/python
fi
exec "$python" -B "$(dirname "$0")/regression.py"
