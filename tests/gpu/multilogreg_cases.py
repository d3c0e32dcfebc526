"""Each case takes a few iterations on the CPU and on GPUs; the logs and the models must agree.

Arguments choose the cases whose names contain them.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

# rows, cols, classes, density, solver, precision, GPUs
CASES = {
    "many classes": (30001, 1000, 150, 0.01, "lbfgs", "double", 1),
    "many classes, tron, single": (9001, 1000, 150, 0.01, "tron", "single", 1),
    "two classes, long rows": (5003, 700, 2, 0.4, "tron", "double", 2),
    "mostly empty rows": (20011, 50, 5, 0.01, "lbfgs", "single", 1),
    "many features": (7001, 5000, 33, 0.004, "tron", "double", 3),
    "too wide to order": (4001, 20000, 20, 0.001, "lbfgs", "double", 1),
    "too wide to order, single": (4001, 20000, 3, 0.001, "tron", "single", 1),
    "a lean model": (4001, 60000, 10, 0.0005, "lbfgs", "double", 2),
    "a lean model, single": (4001, 40000, 20, 0.0005, "lbfgs", "single", 1),
    "classes past the registers": (3001, 40, 300, 0.2, "tron", "double", 1),
    "dense": (6007, 90, 100, 1, "lbfgs", "double", 4),
    "dense, tron, single": (6007, 33, 7, 1, "tron", "single", 2),
    "three rows": (3, 4, 3, 0.5, "lbfgs", "double", 1),
    "sparse, streamed": (400003, 200, 12, 0.05, "lbfgs", "double", 2),
    "dense, streamed": (100003, 100, 12, 1, "tron", "double", 1),
    "weighted, many classes": (9001, 1000, 150, 0.01, "lbfgs", "double", 2),
    "weighted, past the registers": (3001, 40, 300, 0.2, "tron", "single", 1),
    "weighted, dense": (6007, 33, 7, 1, "tron", "double", 2),
}
WEIGHTED = {"class_weight": "balanced", "baseline": "none", "reg": [0.1, 10], "validation": 0.2}


def matfit(folder, *arguments, gpus=1, wrapper=()):
    done = subprocess.run(
        [*wrapper, "matfit", *arguments],
        cwd=folder,
        env={**os.environ, "MATFIT_LOGICAL_GPUS": str(gpus)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, f"exit {done.returncode}: {done.stderr}{done.stdout[-2000:]}"
    return done.stdout


def outcome(folder):
    out = Path(folder, "out")
    log = [line.split(",") for line in (out / "log.csv").read_text().splitlines()]
    names = ("OBJECTIVE", "GRADIENT_NORM", "LINEAR_TERM_MIN", "LINEAR_TERM_MAX")
    values = np.array([float(value) for name, _, value in log if name in names])
    report = json.loads((out / "report.json").read_text())
    losses = [fit["held_out_loss"] for fit in report["result"].get("validation", [])]
    return np.r_[values, losses], np.load(out / "coefficients.npy"), report


def check(name):
    rows, cols, classes, density, solver, precision, gpus = CASES[name]
    matrix = {"generate": "classes", "rows": rows, "cols": cols, "classes": classes}
    spec = {
        "job": "multilogreg",
        "inputs": {"X": {**matrix, "density": density}},
        "params": {"icpt": rows % 3, "reg": 0.1, "moi": 3, "mii": 2, "solver": solver},
        "precision": precision,
        "output": {"dir": "out", "log": True},
    }
    if "weighted" in name:
        spec["params"].update(WEIGHTED)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "cpu.yaml").write_text(json.dumps(spec))
        Path(folder, "gpu.yaml").write_text(json.dumps({**spec, "resources": {"gpus": gpus}}))
        matfit(folder, "run", "cpu.yaml", "--device", "cpu", "--cpus", "2")
        cpu_log, cpu_model, _ = outcome(folder)
        options = ["gpu.yaml", "--device", "gpu", "--cpus", "2", "--mem", "4G"]
        wrapper = shlex.split(os.environ.get("MATFIT_TEST_WRAPPER", ""))
        matfit(folder, "run", *options, gpus=gpus, wrapper=wrapper)
        if "streamed" in name:
            whole = outcome(folder)[2]["plan"]["gpu_mem_bytes"]
            matfit(folder, "run", *options, "--gpu-mem", f"{(whole >> 20) - 25}M", gpus=gpus)
        gpu_log, gpu_model, report = outcome(folder)
    assert report["plan"]["gpus"] == gpus, report["plan"]["gpus"]
    assert (report["plan"]["chunks"] > 1) == ("streamed" in name), report["plan"]["method"]
    error = max(
        np.abs(gpu_model - cpu_model).max() / np.abs(cpu_model).max(),
        (np.abs(gpu_log - cpu_log) / np.maximum(np.abs(cpu_log), 1)).max(),
    )
    # A lean solver rounds its pairs to single precision.
    assert error < (
        1e-3 if precision == "single" else 1e-6 if "lean" in name else 1e-8
    ), f"differs by {error:.1e}"
    return error


def main():
    names = [name for name in CASES if any(word in name for word in sys.argv[1:] or [""])]
    failures = 0
    with ThreadPoolExecutor(max(1, len(os.sched_getaffinity(0)) // 3)) as pool:
        for name, result in [(name, pool.submit(check, name)) for name in names]:
            if result.exception():
                failures += 1
                print(f"FAILED multilogreg: {name}: {result.exception()!r}", flush=True)
            else:
                print(f"ok multilogreg: {name} ({result.result():.1e})", flush=True)
    sys.exit(failures > 0)


main()
