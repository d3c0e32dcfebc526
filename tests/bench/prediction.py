"""Usage: prediction.py cpu|gpu [WORD]. Predicted against measured time, after `matfit calibrate`.

Also the uncalibrated --time, which should be longer than the run. WORD picks cases by name.
"""

import json
import shutil
import sys
import time
from pathlib import Path
from typing import Any

from dense_runs import matfit, site, write_problem

Spec = dict[str, Any]


def dense(job: str, rows: int, cols: int, precision: str = "double") -> Spec:
    matrix = {"generate": "random", "rows": rows, "cols": cols}
    side = {"generate": "random", "rows": rows, "cols": 1, "seed": 1}
    return {"job": job, "inputs": {"A": matrix, "B": side}, "precision": precision}


def model(rows: int, cols: int, classes: int, density: float, iterations: int) -> Spec:
    shape = {"rows": rows, "cols": cols, "classes": classes, "density": density}
    params = {"icpt": 1, "reg": 0.01, "tol": 1e-4, "moi": iterations, "mii": 5}
    return {
        "job": "multilogreg",
        "inputs": {"X": {"generate": "classes", **shape}},
        "params": params,
    }


CASES = {
    "cpu": {
        "LU 12000": (dense("lu", 12000, 12000), "--mem=2G"),
        "LU 12000, mixed": (dense("lu", 12000, 12000, "mixed"), "--mem=2G"),
        "LU 16384, an eighth in memory": (dense("lu", 16384, 16384), "--mem=296M"),
        "QR 8192, an eighth in memory": (dense("qr", 8192, 8192), "--mem=104M"),
        "Least squares 4M x 256": (dense("qr", 4_000_000, 256), "--mem=256M"),
        "MultiLogReg, many classes, 1M rows": (model(1_000_000, 1000, 150, 0.01, 20), "--mem=256M"),
        "MultiLogReg, dense 500k x 512": (model(500_000, 512, 100, 1, 10), "--mem=3G"),
    },
    "gpu": {
        "LU 65536": (dense("lu", 65536, 65536), "--gpu-mem=40G"),
        "LU 65536 in 10G": (dense("lu", 65536, 65536), "--gpu-mem=10G"),
        "QR 32768 in 3G": (dense("qr", 32768, 32768), "--gpu-mem=3G"),
        "Least squares 4M x 256": (dense("qr", 4_000_000, 256), "--gpu-mem=10G"),
        "MultiLogReg, many classes": (model(10_000_000, 1000, 150, 0.01, 20), "--gpu-mem=10G"),
        "MultiLogReg, dense 2M x 512": (model(2_000_000, 512, 100, 1, 20), "--gpu-mem=10G"),
    },
}


# job, rows, columns, right-hand sides, and the cap. They are read from C-order files.
FILES = {
    "cpu": [
        ("lu", 14000, 14000, 1, "--mem=4G"),
        ("lu", 15000, 15000, 3, "--mem=300M"),
        ("lu", 9000, 9000, 3000, "--mem=4G"),
        ("qr", 3_000_000, 150, 1, "--mem=512M"),
    ],
    "gpu": [
        ("lu", 25000, 25000, 1, "--mem=4G"),
        ("lu", 12000, 12000, 5000, "--mem=4G"),
        ("qr", 1_500_000, 400, 1, "--mem=4G"),
    ],
}


def compare(name: str, spec: Spec, flags: list[str]) -> None:
    Path("job.yaml").write_text(json.dumps(spec))
    shutil.rmtree("results", ignore_errors=True)
    rough = json.loads(matfit("plan", "job.yaml", "--here", "--json", "--site=/dev/null", *flags))
    start = time.monotonic()
    matfit("run", "job.yaml", "--site=site.yaml", "--quiet", *flags)
    measured = time.monotonic() - start
    report = json.loads(Path("results/report.json").read_text())
    predicted, phases = report["plan"]["seconds"], report["measured"]["phases"]
    print(
        f"{name:40} {measured:9.1f} {predicted:10.1f} {predicted / measured:6.2f}"
        f" {rough['seconds']:13.1f} {rough['limit_seconds']:7.0f} ",
        f"spills {report['plan']['scratch_bytes'] >> 20}M;",
        *(f"{phase} {spent:.2f}" for phase, spent in phases.items() if spent >= 0.05),
        flush=True,
    )


def main(device: str, word: str = "") -> None:
    print(site() and Path("site.yaml").read_text())
    print(f"{'seconds':40}  measured  predicted  ratio  uncalibrated  --time")
    for name, (spec, cap) in CASES[device].items():
        if word in name:
            compare(name, spec, [f"--device={device}", cap])
    for job, rows, cols, rhs, cap in FILES[device]:
        name = f"{job} {rows} x {cols} for {rhs}, from files"
        if word in name:
            inputs = dict(zip("AB", write_problem(rows, cols, rhs), strict=True))
            compare(name, {"job": job, "inputs": inputs}, [f"--device={device}", cap])


if __name__ == "__main__":
    main(*sys.argv[1:])
