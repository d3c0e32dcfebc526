#!/bin/bash
# The phases of a regression on a CSV under --mem 128M, from one core to all. It needs only NumPy.
set -euo pipefail
python=${PYTHON:-python3}
"$python" - "${REGRESSION_ROWS:-4e6}" <<'END'
import sys
import numpy as np

random, rows = np.random.default_rng(1), 20000
numbers = random.standard_normal((rows, 21)).round(6).astype(str)
levels = np.char.add("level", random.integers(0, [8, 4, 3], (rows, 3)).astype(str))
block = "".join(",".join(row) + "\n" for row in np.c_[numbers, levels])
with open("table.csv", "w") as file:
    file.write(",".join([f"x{i}" for i in range(20)] + list("yabc")) + "\n")
    file.writelines([block] * (int(float(sys.argv[1])) // rows))
END
sync table.csv
echo '{job: qr, inputs: {A: {path: table.csv, target: y, categorical: [a, b, c]}},
    params: {icpt: 1}, output: {statistics: true}}' >job.yaml
for ((cpus = 1; cpus <= $(nproc); cpus *= 2)); do
    matfit run job.yaml --mem 128M --device cpu --cpus "$cpus" --json --quiet | "$python" -c '
import json, sys
report = json.load(sys.stdin)
phases = ", ".join(f"{name} {s:.2f} s" for name, s in report["measured"]["phases"].items())
print(report["plan"]["cpus"], "cores:", phases)'
done
