"""Usage: sparse.py cpu|gpu [GRID]
Sparse QR beside SPQR, on 3D Poisson and all the cores at hand.
The times are of factoring, and then from start to exit."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from dense_runs import Run, by_turns, generated, heading, row, run_matfit, write_spec

BUILD = Path(os.environ["MATFIT_BUILD"])
CPUS = str(len(os.sched_getaffinity(0)))
GRID = int(sys.argv[2]) if len(sys.argv) > 2 else 48


@dataclass
class Peer:
    name: str
    analyse: float
    factor: float
    flops: float
    whole: float
    peak: int


def run_peer(name: str, *words: str) -> Peer:
    command = [str(BUILD / "test/peak_rss"), "peak", str(BUILD / "bench" / name), *words, str(GRID)]
    start = time.perf_counter()
    printed = subprocess.check_output(command, env={**os.environ, "OPENBLAS_NUM_THREADS": CPUS})
    whole = time.perf_counter() - start
    analyse, factor, flops = map(float, printed.split())
    peak = int(Path("peak").read_text())
    return Peer(" ".join([name, *words]), analyse, factor, flops, whole, peak)


def compare(job: str, peers: list[list[str]], ours: dict[str, list[str]]) -> None:
    """Each of our runs, by its name and options, beside the fastest peer."""
    spec = write_spec(job, ({"generate": "poisson", "grid": GRID}, generated(GRID**3, 1, seed=1)))
    solve = partial(run_matfit, spec, "--cpus", CPUS)
    results = by_turns(
        *(partial(run_peer, *words) for words in peers),
        *(partial(solve, *options) for options in ours.values()),
    )
    peer: Peer = min(chain(*results[: len(peers)]), key=lambda peer: peer.factor)
    print(f"  ({peer.name}: analyse {peer.analyse:.2f}, {peer.flops:.2e} flops)")
    for name, runs in zip(ours, results[len(peers) :], strict=True):
        run = min(runs, key=lambda run: run.phase("factor"))
        row(name, run, Run(peer.factor, peer.peak, 0), run.phase("factor"))
        row("  to exit", run, Run(peer.whole, peer.peak, 0))


print(f"Poisson {GRID}^3 on {CPUS} cores")
heading()
IN_MEMORY = {"QR in memory": ["--device", "cpu"]}
if sys.argv[1] == "gpu":
    compare("qr", [["peer_spqr"]], {**IN_MEMORY, "QR on the GPU": ["--device", "gpu"]})
else:
    third = f"{run_peer('peer_spqr').peak // 3 // 2**20}M"
    capped = {f"QR with --mem {third}, a third of SPQR's": ["--device", "cpu", "--mem", third]}
    compare("qr", [["peer_spqr"]], {**IN_MEMORY, **capped})
