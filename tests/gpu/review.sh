#!/bin/bash
# The report's NVML figures in a real run, against nvidia-smi's beside it and the stream timing.
set -euo pipefail
work=$(mktemp -d)
watcher=
trap '[[ ! $watcher ]] || kill "$watcher"; rm -rf "$work"' EXIT
cd "$work"

cat >job.yaml <<END
job: lu
inputs:
  A: {generate: random, rows: ${SIZE:-65536}, cols: ${SIZE:-65536}}
  B: {generate: ones, rows: ${SIZE:-65536}, cols: 1}
output: out
resources: {gpus: 1}
END
nvidia-smi --query-gpu=uuid,utilization.gpu,memory.used,power.draw,name \
    --format=csv,noheader,nounits --loop-ms=100 >samples.csv &
watcher=$! started=$(date +%s%N)
matfit run job.yaml --device gpu --gpu-mem 10G
kill "$watcher"
watcher='' milliseconds=$((($(date +%s%N) - started) / 1000000))
[[ ! ${KEEP-} ]] || cp out/report.json "$KEEP"
matfit-seff out
matfit-record --print <out/report.json

python3 - "${milliseconds}e-3" <<'END'
import csv
import json
import sys

report = json.load(open("out/report.json"))
measured, plan = report["measured"], report["plan"]
if len(measured["gpus"]) != 1:
    sys.exit(f"FAIL: NVML gave {measured['gpus']}")
[card] = measured["gpus"]
rows = [row for row in csv.reader(open("samples.csv"), skipinitialspace=True) if len(row) == 5]
rows = [row for row in rows if row[0] == card["uuid"]]
if not rows:
    sys.exit(f"FAIL: nvidia-smi has no card {card['uuid']}")
busy, used, watts = ([float(row[column]) for row in rows] for column in (1, 2, 3))
# nvidia-smi also watches the idle moments before and after the run.
watched = float(sys.argv[1])
theirs = sum(busy) / len(busy) / 100 * watched / measured["seconds"]
peak = card["mem_peak_bytes"] / 2**20
grown = max(used) - (min(used) if card["mem_scope"] == "process" else 0)
joules = sum(watts) / len(watts) * measured["seconds"]
cost = measured["metering_cpu_seconds"] / measured["seconds"] / plan["cpus"]
checks = [
    ("name", card["name"], rows[0][4], card["name"] == rows[0][4]),
    ("use, NVML", card["utilization"], theirs, abs(card["utilization"] - theirs) < 0.15),
    (f"use, {measured['gpu_source']}", measured["gpu_utilization"], theirs,
     abs(measured["gpu_utilization"] - theirs) < 0.2),
    (f"MiB, {card['mem_scope']}", peak, grown, abs(peak - grown) < 128),
    ("MiB, against the plan", peak, plan["gpu_mem_bytes"] / 2**20,
     card["mem_peak_bytes"] <= plan["gpu_mem_bytes"] or card["mem_scope"] == "card"),
    ("joules", card["energy_joules"], joules, 0.6 < card["energy_joules"] / joules < 1.3),
    ("bytes to the card", measured["to_gpu_bytes"], 8 * plan["rows"] ** 2,
     measured["to_gpu_bytes"] >= 8 * plan["rows"] ** 2),
    ("metering's share of the cores", cost, 0.01, cost < 0.01),
]
for name, ours, other, passed in checks:
    print("ok  " if passed else "FAIL", f"{name}: {ours} beside {other}")
print(f"metering took {measured['metering_cpu_seconds']} CPU s of {measured['seconds']} s")
sys.exit(not all(check[-1] for check in checks))
END
