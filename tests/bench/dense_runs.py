"""What the dense benchmarks share: inputs, both sides of a comparison, and the table."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

CORES = len(os.sched_getaffinity(0))


@dataclass
class Run:
    seconds: float
    peak: int
    gpu_peak: int
    report: dict[str, Any] = field(default_factory=dict)

    def phase(self, name: str) -> float:
        return float(self.report["measured"]["phases"].get(name, 0))


def generated(rows: int, cols: int, dtype: str = "float64", seed: int = 0) -> dict[str, Any]:
    return {"generate": "random", "rows": rows, "cols": cols, "dtype": dtype, "seed": seed}


def drop_from_cache(path: str) -> None:
    with open(path, "rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def write_matrix(path: str, rows: int, cols: int, definite: bool = False) -> str:
    """The file that numpy.save would write, without holding the matrix. Its values are uniform."""
    step = max(1, 2**22 // cols)
    first_row = np.random.default_rng(0).random(cols) - 0.5 if definite else np.zeros(0)
    with open(path, "wb") as file:
        shape = (rows, cols) if cols > 1 else (rows,)
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f8", "fortran_order": False, "shape": shape}
        )
        file.flush()

        def write_rows(start: int) -> None:
            block = np.empty((min(step, rows - start), cols))
            if definite:
                # Entry (i, j) depends on i + j, and the diagonal dominates.
                for row, values in enumerate(block, start):
                    values[: cols - row], values[cols - row :] = first_row[row:], first_row[:row]
                    values[row] = cols
            else:
                np.random.Generator(np.random.SFC64([start, *path.encode()])).random(out=block)
                block -= 0.5
            os.pwrite(file.fileno(), block.data, file.tell() + start * cols * 8)

        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(write_rows, range(0, rows, step)))
    drop_from_cache(path)
    return path


def write_problem(rows: int, cols: int, rhs: int = 1, definite: bool = False) -> tuple[str, str]:
    return write_matrix("A.npy", rows, cols, definite), write_matrix("B.npy", rows, rhs)


def matfit(*words: str) -> str:
    return subprocess.check_output(["matfit", *words], text=True)


@cache
def site() -> str:
    """This machine's rates, as its admin would have measured them."""
    if not Path("site.yaml").exists():
        Path("site.yaml").write_text(matfit("calibrate"))
    return "--site=site.yaml"


def write_spec(job: str, inputs: tuple[Any, ...], **keys: Any) -> str:
    spec = {"job": job, "inputs": dict(zip("AB", inputs, strict=False)), "output": "out", **keys}
    Path("job.yaml").write_text(json.dumps(spec))
    return "job.yaml"


def requested(spec: str, *options: str) -> list[str]:
    """The options, with the cores and memory that a request for one card would have."""
    plan = json.loads(matfit("plan", spec, "--json", "--large", "--gpus=1", site(), *options))
    return [f"--cpus={min(CORES, plan['cpus'])}", f"--mem={plan['mem_bytes'] >> 20}M", *options]


def run_matfit(spec: str, *options: str, pinned: list[str] | None = None) -> Run:
    shutil.rmtree("out", ignore_errors=True)
    command = [*(pinned or []), "matfit", "run", spec, "--quiet", site(), *options]
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - start
    report = json.loads(Path("out/report.json").read_text())
    measured = report["measured"]
    return Run(seconds, measured["mem_peak_bytes"], measured["gpu_mem_peak_bytes"] or 0, report)


def on_cores(count: int) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:count]))]


def run_requested(spec: str, *options: str) -> Run:
    flags = requested(spec, *options)
    return run_matfit(spec, *flags, pinned=on_cores(int(flags[0].split("=")[1])))


def run_peer(name: str, paths: tuple[str, str], pinned: list[str] | None = None) -> Run:
    script = str(Path(__file__).with_name("dense_peer.py"))
    figures = subprocess.check_output([*(pinned or []), sys.executable, script, name, *paths])
    for path in paths:
        drop_from_cache(path)
    return Run(**json.loads(figures))


def by_turns(*works: Callable[[], Any], turns: int = 3) -> list[list[Any]]:
    """Each work's results. Taking turns spreads a shared machine's slow spells over all of them."""
    rounds = [[work() for work in works] for _ in range(turns)]
    return [list(results) for results in zip(*rounds, strict=True)]


def time_one_vector(n: int, *options: str) -> float:
    """Seconds for one complex vector through `matfit solve`, the pipes included."""
    run_matfit(write_spec("lu", (generated(n, n, "complex128"),)), *options)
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
    print(site() and Path("site.yaml").read_text())
    print(f"{'':40}  matfit    peer  speed |    host  peer's    card  peer's | cores predicted")


def row(name: str, run: Run, peer: Run, seconds: float | None = None) -> None:
    """From start to exit, unless `seconds` gives a part of the run."""
    seconds = seconds or run.seconds
    plan, phases = run.report["plan"], run.report["measured"]["phases"]
    peaks = (run.peak, peer.peak, run.gpu_peak, peer.gpu_peak)
    print(
        f"{name:40} {seconds:6.2f}s {peer.seconds:6.2f}s {peer.seconds / seconds:5.2f}x |",
        *(f"{peak >> 20:6}M" for peak in peaks),
        f"| {plan['cpus']:5} {plan['seconds'] / run.seconds:8.2f}x\n   ",
        *(f"{phase} {spent:.2f}" for phase, spent in phases.items() if spent >= 0.005),
        f"of {run.seconds:.2f}; {plan['method']}; {run.report['result']['correct_digits']} digits",
        flush=True,
    )
