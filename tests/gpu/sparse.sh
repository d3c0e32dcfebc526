#!/bin/bash
# Sparse QR with its large fronts on the GPU.
set -euo pipefail

python3 -B "$(dirname "$0")/../sparse/cases.py" gpu fill_in_matrices tiny_diagonal shapes_and_types \
    very_tall dense_rows singular small_card resuming
