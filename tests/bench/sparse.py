"""Usage: sparse.py cpu|gpu [GRID]
Sparse QR beside SPQR, and LU beside MUMPS called directly, on 3D Poisson and all the cores at hand.
The times are of factoring; the floor is the peer's flops at the rate of a large dgemm on the CPU."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from dense_runs import heading, row, run_matfit

BUILD = Path(os.environ["MATFIT_BUILD"])
CPUS = str(len(os.sched_getaffinity(0)))
GRID = int(sys.argv[2]) if len(sys.argv) > 2 else 48


@dataclass
class Peer:
    factor: float
    flops: float
    peak: int


def gemm_rate() -> float:
    a, seconds = np.random.default_rng(0).random((3000, 3000)), []
    for _ in range(3):
        start = time.perf_counter()
        a @ a
        seconds.append(time.perf_counter() - start)
    return 2 * len(a) ** 3 / min(seconds)


def run_peer(name: str, *words: str) -> Peer:
    command = [str(BUILD / "test/peak_rss"), "peak", str(BUILD / "bench" / name), *words, str(GRID)]
    start = time.perf_counter()
    printed = subprocess.check_output(command, env={**os.environ, "OPENBLAS_NUM_THREADS": CPUS})
    whole = time.perf_counter() - start
    analyse, factor, flops = map(float, printed.split())
    peak = int(Path("peak").read_text())
    print(
        f"{' '.join([name, *words]):44} {'':7} {factor:6.2f}s {'':15} | {whole:6.1f}s {'':9}"
        f" {peak / 2**20:6.0f}M {'':14} analyse {analyse:.2f}, {flops:.2e} flops"
    )
    return Peer(factor, flops, peak)


def compare(name: str, job: str, peer: Peer, *options: str) -> None:
    matrix = {"generate": "poisson", "grid": GRID}
    run = run_matfit(job, matrix, GRID**3, "--cpus", CPUS, *options)
    row(name, run, run.phases["factor"], peer.factor, peer.flops / RATE)


RATE = gemm_rate()
print(f"Poisson {GRID}^3 on {CPUS} cores; dgemm {RATE / 1e9:.0f} GF/s")
heading()
spqr = run_peer("peer_spqr")
compare("QR in memory", "qr", spqr, "--device", "cpu")
if sys.argv[1] == "gpu":
    compare("QR on the GPU", "qr", spqr, "--device", "gpu")
else:
    third = f"{spqr.peak // 3 // 2**20}M"
    compare(
        f"QR with --mem {third}, a third of SPQR's", "qr", spqr, "--device", "cpu", "--mem", third
    )
    peers = [run_peer("peer_mumps", ordering) for ordering in ("pord", "metis")]
    compare("LU, beside the faster", "lu", min(peers, key=lambda peer: peer.factor))
