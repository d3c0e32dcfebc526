"""Usage: dense_gpu.py [ROW...]: dense LU and QR on a GPU, beside cuSOLVER. Needs 80G of card."""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from typing import Any

from dense_runs import by_turns, generated, heading, row, run_matfit, time_one_vector, write_matrix

GPU = ("--device", "gpu")


def peer(*words: object) -> dict[str, Any]:
    program = os.path.join(os.environ["MATFIT_BUILD"], "test/peer_cusolver")
    return dict(json.loads(subprocess.check_output([program, *map(str, words)])))


def lu(rates: dict[str, Any]) -> None:
    n = 65536
    theirs, floor = peer("getrf", n), 2 / 3 * n**3 / rates["gemm"]
    run = run_matfit("lu", generated(n, n), n, *GPU, "--gpu-mem", "10G", "--mem", "40G")
    row("LU 65536, --gpu-mem 10G", run, run.phases["factor"], theirs["factor"], floor)
    run = run_matfit("lu", generated(n, n), n, *GPU, "--mem", "40G")
    seconds = run.phases["factor"]
    row(
        "LU 65536, whole card, with the copy in",
        run,
        seconds,
        theirs["factor"] + theirs["copy"],
        floor,
    )


def mixed(rates: dict[str, Any]) -> None:
    n, options = 65536, (*GPU, "--mem", "40G")
    runs = [
        run_matfit("lu", generated(n, n), n, *options, precision=p) for p in ("double", "mixed")
    ]
    theirs, ours = (sum(run.phases[p] for p in ("load", "factor", "solve")) for run in runs)
    row("LU 65536, mixed, beside our double", runs[1], ours, theirs, 2 / 3 * n**3 / rates["gemm"])
    print(
        f"  (double: {runs[0].whole:.1f}s to exit, {runs[0].gpu_peak / 2**20:.0f}M, error {runs[0].error:.0e})"
    )


def qr(rates: dict[str, Any]) -> None:
    n = 32768
    run = run_matfit("qr", generated(n, n), n, *GPU, "--gpu-mem", "3G", "--mem", "12G")
    theirs = peer("geqrf", n, n)["factor"]
    row("QR 32768, --gpu-mem 3G", run, run.phases["factor"], theirs, 4 / 3 * n**3 / rates["gemm"])


def tall(_: dict[str, Any]) -> None:
    rows, cols = 2**22, 256
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        path = write_matrix(f"{folder}/A.npy", rows, cols, by_columns=True)
        runs, peers = by_turns(
            partial(run_matfit, "qr", path, rows, *GPU, "--mem", "4G"),
            partial(peer, "geqrf", rows, cols, path, 4096),
        )
    run = min(runs, key=lambda run: run.phases["factor"])
    load, read, copy, factor = (
        min(theirs[step] for theirs in peers) for step in ("load", "read", "copy", "factor")
    )
    print(f"  (the peer: kernels {load:.2f}, read {read:.2f}, copy {copy:.2f}, geqrf {factor:.2f})")
    for name, seconds in {
        "least squares 4M x 256, a file in memory": load + read + copy + factor,
        "  the peer with its kernels loaded": read + copy + factor,
        "  and starting from pinned memory": copy + factor,
    }.items():
        row(name, run, run.phases["factor"], seconds, max(read, copy))


def vector(_: dict[str, Any]) -> None:
    ours, theirs = time_one_vector(4000, *GPU), peer("zgetrs", 4000)["solve"]
    print(
        f"one complex vector, n = 4000: {ours * 1e3:.2f} ms; zgetrs {theirs * 1e3:.2f} ms; {theirs / ours:.2f}x"
    )


ROWS = {bench.__name__: bench for bench in (lu, mixed, qr, tall, vector)}
RATES = peer("rates")
print(
    f"{RATES['card']}: dgemm {RATES['gemm'] / 1e12:.1f} TF/s, link {RATES['link'] / 1e9:.0f} GB/s"
)
heading()
for name in sys.argv[1:] or ROWS:
    ROWS[name](RATES)
