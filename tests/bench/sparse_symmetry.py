"""Usage: sparse_symmetry.py [GRID [TURNS [cholmod|metis|pord]...]]
Sparse LU from start to exit, on all the cores at hand: 3D Poisson beside CHOLMOD and MUMPS, and an
unsymmetric mesh beside MUMPS. Each figure is of the fastest of the turns."""

import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from dense_runs import by_turns

sys.path.append(str(Path(__file__).parents[1] / "sparse"))
from families import laplacian, save, skewed

BUILD = Path(os.environ["MATFIT_BUILD"])
CPUS = str(len(os.sched_getaffinity(0)))
GRID = int(sys.argv[1]) if len(sys.argv) > 1 else 64
TURNS = int(sys.argv[2]) if len(sys.argv) > 2 else 2
PEERS = set(sys.argv[3:] or ["cholmod", "metis", "pord"])


@dataclass
class Timed:
    name: str
    seconds: float
    cpu_seconds: float
    peak: int
    phases: str


def timed(name: str, *command: str) -> Timed:
    start, before = time.perf_counter(), os.times()
    words = [str(BUILD / "test/peak_rss"), "peak", *command]
    printed = subprocess.check_output(words, env={**os.environ, "OPENBLAS_NUM_THREADS": CPUS})
    seconds, after = time.perf_counter() - start, os.times()
    cpu = sum(after[2:4]) - sum(before[2:4])
    return Timed(name, seconds, cpu, int(Path("peak").read_text()), printed.decode())


def run_peer(name: str, *words: str) -> Timed:
    run = timed(" ".join([name, *words]), str(BUILD / f"bench/peer_{name}"), *words, "A.bin")
    run.phases = "analyse {:.2f}, factor {:.2f}".format(*map(float, run.phases.split()))
    return run


def run_ours() -> Timed:
    shutil.rmtree("out", ignore_errors=True)
    run = timed("matfit", "matfit", "run", "job.yaml", "--quiet", "--cpus", CPUS)
    phases = json.loads(Path("out/report.json").read_text())["measured"]["phases"]
    run.phases = ", ".join(f"{name} {seconds:.2f}" for name, seconds in phases.items())
    return run


def compare(title: str, a: Any, peers: list[list[str]]) -> None:
    a = save("A.npz", a)
    np.save("b.npy", np.ones(a.shape[0]))
    parts = np.array([a.shape[0], a.nnz, *a.indptr], np.int64), a.indices.astype(np.int32), a.data
    Path("A.bin").write_bytes(b"".join(part.tobytes() for part in parts))
    spec = {"job": "lu", "inputs": {"A": "A.npz", "B": "b.npy"}, "output": "out"}
    Path("job.yaml").write_text(json.dumps(spec))
    peers = [words for words in peers if PEERS & set(words)]
    turns = by_turns(run_ours, *(partial(run_peer, *words) for words in peers), turns=TURNS)
    ours, *theirs = (min(runs, key=lambda run: run.seconds) for runs in turns)
    assert np.allclose(a @ np.load("out/solution.npy"), 1)
    best = min(theirs or [ours], key=lambda run: run.seconds)
    print(
        f"{title} {GRID}^3 on {CPUS} cores: {best.seconds / ours.seconds:.2f}x {best.name},"
        f" in {ours.peak / best.peak:.2f} of its memory"
    )
    for run in ours, *theirs:
        print(
            f"  {run.name:24} {run.seconds:6.2f}s, {run.cpu_seconds:6.2f}s of CPU"
            f" {run.peak / 2**20:6.0f}M  {run.phases}",
            flush=True,
        )


MESH = laplacian(GRID, GRID, GRID)
compare(
    "Poisson", MESH, [["cholmod"], ["mumps", "metis", "definite"], ["mumps", "pord", "definite"]]
)
compare("Unsymmetric mesh", skewed(MESH), [["mumps", "metis"], ["mumps", "pord"]])
