"""What the MultiLogReg benchmarks share: the many-classes problem, and running matfit."""

import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np

FEATURES, CLASSES, DENSITY, REG = 1000, 150, 0.01, 0.01
DENSE_FEATURES, DENSE_CLASSES = 512, 100
MIB = 1 << 20


def true_weights() -> Any:
    weights = np.random.default_rng(2).uniform(-1, 1, (FEATURES, CLASSES))
    weights[:, -1] = 0
    return weights * 3 / np.sqrt(FEATURES * DENSITY)


def dense_inputs(rows: int) -> dict[str, Any]:
    shape = {"rows": rows, "cols": DENSE_FEATURES, "classes": DENSE_CLASSES}
    return {"X": {"generate": "classes", **shape}}


def run_matfit(folder: Path, inputs: Any, params: Any, *options: str, log: bool = False) -> Any:
    """The report, with the seconds from start to exit and the peak memory in bytes."""
    output = {"dir": "logged" if log else "out", "log": log}
    spec = {"job": "multilogreg", "inputs": inputs, "params": params, "output": output}
    (folder / "job.yaml").write_text(json.dumps(spec))
    meter = Path(os.environ.get("MATFIT_BUILD", "build"), "test", "peak_rss").resolve()
    command = [str(meter), "peak", "matfit", "run", "job.yaml", *options]
    began = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - began
    if done.returncode:
        raise SystemExit(f"matfit exited {done.returncode}: {done.stderr}")
    report = json.loads((folder / str(output["dir"]) / "report.json").read_text())
    return {**report, "seconds": seconds, "peak": int((folder / "peak").read_text())}


def show_heading(peer: str) -> None:
    print(f"{'':46}{'matfit':>10}{peer:>14}{'speed-up':>10}{'MiB':>8}{'peer MiB':>10}", flush=True)


def show(work: str, seconds: float, peer_seconds: float, *peaks: float) -> None:
    memory = "".join(f"{peak / MIB:{width}.0f}" for peak, width in zip(peaks, (8, 10)))
    times = f"{seconds:8.4g} s{peer_seconds:12.4g} s{peer_seconds / seconds:9.2f}x"
    print(f"{work:46}{times}{memory}", flush=True)
