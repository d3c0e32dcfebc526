#!/bin/bash
exec "${PYTHON:-python3}" "$(dirname "$0")/dense_gpu.py" "$@"
