"""What the dense benchmarks share: inputs, matfit's side of each comparison, and the table."""

import json
import mmap
import os
import shutil
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np


@dataclass
class Run:
    phases: dict[str, float]
    whole: float
    peak: int
    gpu_peak: int
    predicted: float
    error: float

    def factoring(self) -> float:
        return self.phases["load"] + self.phases["factor"]


def generated(rows: int, cols: int, dtype: str = "float64", seed: int = 0) -> dict[str, Any]:
    return {"generate": "random", "rows": rows, "cols": cols, "dtype": dtype, "seed": seed}


def write_matrix(path: str, rows: int, cols: int, by_columns: bool) -> str:
    """A .npy file of uniform values, whose data starts on a page and is not left in the cache."""
    header = repr({"descr": "<f8", "fortran_order": by_columns, "shape": (rows, cols)})
    random = np.random.Generator(np.random.SFC64(1))
    with open(path, "wb") as file:
        file.write(b"\x93NUMPY\1\0" + (4086).to_bytes(2, "little") + f"{header:4085}\n".encode())
        for start in range(0, rows * cols, 2**22):
            file.write((random.random(min(2**22, rows * cols - start)) - 0.5).data)
        file.flush()
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return os.path.abspath(path)


def read_matrix(path: str, rows: int, cols: int) -> Any:
    """Such a file's values, in its own order, at the disk's full speed."""
    memory = mmap.mmap(-1, rows * cols * 8, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    memory.madvise(mmap.MADV_HUGEPAGE)
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECT)
    for start in range(0, len(memory), 2**26):
        os.preadv(descriptor, [memoryview(memory)[start : start + 2**26]], 4096 + start)
    os.close(descriptor)
    return np.frombuffer(memory)


def run_matfit(job: str, a: Any, rows: int | None, *options: str, precision: str = "double") -> Run:
    """With `rows`, it solves for one random right-hand side; without, it keeps the factors."""
    inputs = {"A": a, **({"B": generated(rows, 1, seed=1)} if rows else {})}
    spec = {"job": job, "inputs": inputs, "precision": precision, "output": "out"}
    Path("job.yaml").write_text(json.dumps(spec))
    shutil.rmtree("out", ignore_errors=True)
    start = time.perf_counter()
    subprocess.run(
        ["matfit", "run", "job.yaml", "--quiet", *options], check=True, stdout=subprocess.DEVNULL
    )
    whole = time.perf_counter() - start
    report = json.loads(Path("out/report.json").read_text())
    measured = report["measured"]
    return Run(
        {"load": 0, "solve": 0, **measured["phases"]},
        whole,
        measured["mem_peak_bytes"],
        measured["gpu_mem_peak_bytes"] or 0,
        report["plan"]["seconds"],
        report["result"]["backward_error"],
    )


def by_turns(*works: Callable[[], Any], turns: int = 3) -> list[list[Any]]:
    """Each work's results. Taking turns spreads a shared machine's slow spells over all of them."""
    rounds = [[work() for work in works] for _ in range(turns)]
    return [list(results) for results in zip(*rounds, strict=True)]


def time_one_vector(n: int, *options: str) -> float:
    """Seconds for one complex vector through `matfit solve`, the pipes included."""
    run_matfit("lu", generated(n, n, "complex128"), None, *options)
    b, seconds = np.ones(n, complex).tobytes(), []
    command = ["matfit", "solve", "out", *options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdin and server.stdout
        for _ in range(200):
            start = time.perf_counter()
            server.stdin.write(b)
            server.stdin.flush()
            assert len(server.stdout.read(len(b))) == len(b)
            seconds.append(time.perf_counter() - start)
    return float(np.mean(seconds[1:]))


def heading() -> None:
    print(f"{'':44}  matfit    peer  x peer x floor | to exit predicted    host     GPU  error")


def row(name: str, run: Run, seconds: float, peer: float, floor: float) -> None:
    print(
        f"{name:44} {seconds:6.2f}s {peer:6.2f}s {peer / seconds:7.2f} {floor / seconds:7.2f} |"
        f" {run.whole:6.1f}s {run.predicted:8.1f}s {run.peak / 2**20:6.0f}M"
        f" {run.gpu_peak / 2**20:6.0f}M {run.error:6.0e}",
        " ".join(f"{phase} {spent:.2f}" for phase, spent in run.phases.items() if spent >= 0.005),
        flush=True,
    )
