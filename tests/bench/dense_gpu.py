"""Usage: dense_gpu.py [ROW...]: dense jobs on a GPU, from start to exit, beside PyTorch; and the
factorizations alone, beside cuSOLVER. Needs 80G of card and of memory, and 35G of disk."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from dense_runs import (
    Run,
    generated,
    heading,
    row,
    run_matfit,
    run_peer,
    run_requested,
    time_one_vector,
    write_problem,
    write_spec,
)

GPU = "--device=gpu"


def cusolver(*words: object) -> dict[str, Any]:
    program = os.path.join(os.environ["MATFIT_BUILD"], "test/peer_cusolver")
    return dict(json.loads(subprocess.check_output([program, *map(str, words)])))


def disk_floor(run: Run) -> Run:
    """The time of a run's own reads and writes, at the disk's calibrated rates."""
    rates = dict(re.findall(r"(scratch_\w+_bytes): (\S+)", Path("site.yaml").read_text()))
    measured = run.report["measured"]
    read, written = measured["disk_read_bytes"], measured["disk_written_bytes"]
    print(f"  (it read {read / 1e9:.1f} GB and wrote {written / 1e9:.1f})")
    return Run(
        read / float(rates["scratch_read_bytes"]) + written / float(rates["scratch_write_bytes"]),
        0,
        0,
    )


def large() -> None:
    paths = write_problem(65536, 65536)
    peer, spec = run_peer("torch.solve", paths), write_spec("lu", paths)
    row("LU 65536", run_requested(spec, GPU), peer)
    row("  in 10G of the card", run_requested(spec, GPU, "--gpu-mem=10G"), peer)


def definite() -> None:
    paths = write_problem(65536, 65536, definite=True)
    run = run_requested(write_spec("lu", paths), GPU)
    row("positive definite 65536", run, run_peer("torch.cholesky", paths))


def lu() -> None:
    paths = write_problem(32768, 32768)
    peer, spec = run_peer("torch.solve", paths), write_spec("lu", paths)
    row("LU 32768", run_requested(spec, GPU), peer)
    run = run_requested(spec, GPU, "--gpu-mem=3G", "--mem=2G")
    row("  in 3G and 2G, beside its disk traffic", run, disk_floor(run))


def sides() -> None:
    paths = write_problem(16384, 16384, 8192)
    run = run_requested(write_spec("lu", paths), GPU)
    row("LU 16384, 8192 right-hand sides", run, run_peer("torch.solve", paths))


def tall() -> None:
    paths = write_problem(4_000_000, 256)  # torch.linalg.lstsq fails at 2**22 rows
    run = run_requested(write_spec("qr", paths), GPU)
    row("least squares 4M x 256", run, run_peer("torch.lstsq", paths))


def rate(name: str, job: str, n: int, theirs: float, *options: str, **keys: str) -> None:
    spec = write_spec(job, (generated(n, n), generated(n, 1, seed=1)), **keys)
    run = run_matfit(spec, GPU, "--mem=40G", *options)
    phases = ("load", "factor", "solve") if keys else ("factor",)
    row(name, run, Run(theirs, 0, 0), sum(map(run.phase, phases)))


def rates() -> None:
    getrf = cusolver("getrf", 65536)
    rate("factoring LU 65536 in 10G", "lu", 65536, getrf["factor"], "--gpu-mem=10G")
    rate("  on the whole card, with the copy in", "lu", 65536, getrf["factor"] + getrf["copy"])
    geqrf = cusolver("geqrf", 32768, 32768)
    rate("factoring QR 32768 in 3G", "qr", 32768, geqrf["factor"], "--gpu-mem=3G")


def mixed() -> None:
    gesv = cusolver("gesv", 32768)
    print(
        f"  (IRSXgesv: copy {gesv['copy']:.2f}, solve {gesv['solve']:.2f}, {gesv['steps']} steps)"
    )
    theirs = gesv["copy"] + gesv["solve"]
    rate("mixed LU 32768, with the copy in", "lu", 32768, theirs, precision="mixed")


def vector() -> None:
    ours, theirs = time_one_vector(4000, GPU), cusolver("zgetrs", 4000)["solve"]
    print(f"a complex vector, n = 4000: {ours * 1e3:.2f} ms; zgetrs {theirs * 1e3:.2f} ms")


ROWS = {bench.__name__: bench for bench in (large, definite, lu, sides, tall, rates, mixed, vector)}
if __name__ == "__main__":
    heading()
    for chosen in sys.argv[1:] or ROWS:
        ROWS[chosen]()
