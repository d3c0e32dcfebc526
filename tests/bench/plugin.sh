#!/bin/bash
# What the plugin costs sbatch: the median time of `sbatch --test-only`, in alternating runs.
set -euo pipefail
[[ ${MATFIT_SANDBOX-} ]] || exec "$(dirname "$0")/../../contrib/sandbox/run" bash "$(realpath "$0")"
cd "$MATFIT_SANDBOX"
sed 's|^PlugStackConfig=.*|PlugStackConfig=/dev/null|' slurm.conf >bare.conf
echo '{job: lu, inputs: {A: {generate: random, rows: 30000, cols: 30000}}, output: out}' >job.yaml

python3 - <<'END'
import os, statistics, subprocess, time

cases = {
    "no plugin": ("bare.conf", []),
    "plugin, no --matfit": ("slurm.conf", []),
    "--matfit": ("slurm.conf", ["--matfit=job.yaml"]),
}
times = {name: [] for name in cases}
for _ in range(200):
    for name, (conf, options) in cases.items():
        start = time.perf_counter()
        subprocess.run(
            ["sbatch", "--test-only", "--wrap=true", *options],
            env={**os.environ, "SLURM_CONF": os.path.abspath(conf)},
            capture_output=True,
            check=True,
        )
        times[name].append(1e3 * (time.perf_counter() - start))
floor = statistics.median(times["no plugin"])
print(f"{'sbatch':22}{'ms':>8}{'added':>8}{'ratio':>8}")
for name, each in times.items():
    median = statistics.median(each)
    print(f"{name:22}{median:8.2f}{median - floor:8.2f}{median / floor:8.2f}")
END
