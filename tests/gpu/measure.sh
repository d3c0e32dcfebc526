#!/bin/bash
# matfit measure on a real card, of a PyTorch program that knows its own GPU memory and busy time:
# as the command, as a shell's child in a job, and beside a command that uses no GPU.
set -euo pipefail
export MATFIT_SITE=/dev/null

cat >load.py <<'END'
import json, os, subprocess, sys, time
import torch

held = torch.zeros(int(sys.argv[1]) << 30, dtype=torch.uint8, device="cuda")
a = torch.ones(4096, 4096, device="cuda")
# The first product loads cuBLAS while the card idles.
a @ a
torch.cuda.synchronize()
# NVML reports the last whole period, of up to a second: two fit in the work, and one in the rest.
start = time.monotonic()
while time.monotonic() < start + 3:
    a @ a
    torch.cuda.synchronize()
busy = time.monotonic() - start
time.sleep(1.25)
free, total = torch.cuda.mem_get_info()
listed = subprocess.getoutput("nvidia-smi --query-compute-apps=pid,used_memory --format=csv,noheader")
print(f"pid {os.getpid()} in {os.readlink('/proc/self/ns/pid')}; NVML lists [{listed}]")
with open(sys.argv[2], "w") as file:
    json.dump({"busy": busy, "least": held.numel(), "most": total - free}, file)
END

matfit measure --output idle -- sh -c 'until [ -e direct.ended ]; do sleep 0.2; done' 2>idle.log &
matfit measure --output direct -- python3 load.py 4 direct.json 2>direct.log || true
touch direct.ended
wait
# The job's variables, without Slurm: the record has nowhere to go, which is only a warning.
mkdir no-slurm
for client in squeue scontrol sacct sacctmgr sinfo sstat; do ln -s /bin/false "no-slurm/$client"; done
PATH=$PWD/no-slurm:$PATH SLURM_JOB_ID=1 SLURM_GPUS_ON_NODE=1 SLURM_CPUS_ON_NODE=8 SLURM_MEM_PER_NODE=16384 \
    matfit measure --output child -- sh -c 'python3 load.py 2 child.json; true' 2>child.log
tail -n 8 ./*.log
matfit-record --print <child/report.json
matfit-seff --html child | grep -c GPU

python3 - <<'END'
import json
import re
import sys

checks = [("idle: cards", json.load(open("idle/report.json"))["measured"]["gpus"], [], None)]
for name in "direct", "child":
    known, measured = json.load(open(f"{name}.json")), json.load(open(f"{name}/report.json"))["measured"]
    timeline = measured.pop("timeline")
    print(name, known, measured, [point["gpu"] for point in timeline], sep="\n  ")
    checks.append((f"{name}: cards", len(measured["gpus"]), 1, None))
    if not measured["gpus"]:
        continue
    seconds, share = measured["seconds"], measured["gpu_utilization"]
    efficiency, verdict, advice = open(f"{name}.log").read().splitlines()[-3:]
    said = re.search(r"GPU (\d+)% of 1 GPU", efficiency)
    checks += [
        (f"{name}: busy seconds", share * seconds, known["busy"] - 0.6, known["busy"] + 0.6),
        (f"{name}: GPU memory", measured["gpu_mem_peak_bytes"], known["least"], known["most"] + 2**26),
        (f"{name}: joules", measured["gpu_energy_joules"], 100 * known["busy"], 1000 * seconds),
        (f"{name}: busiest sample", max(point["gpu"] or 0 for point in timeline), 0.8, 1),
        (f"{name}: host memory", measured["mem_peak_bytes"], 2**27, 2**32),
        (f"{name}: percent in the log", int(said[1]) if said else -1, 100 * share - 1, 100 * share + 1),
        (f"{name}: verdict", verdict.split()[1], "Completed", None),
        (f"{name}: advice names the GPU", "--gres=gpu:1" in advice, name == "direct", None),
    ]
failures = 0
for name, value, least, most in checks:
    passed = value == least if most is None else value is not None and least <= value <= most
    failures += not passed
    print("ok  " if passed else "FAIL", f"{name}: {value}; expected {least}" + (f" to {most}" if most else ""))
sys.exit(bool(failures))
END
