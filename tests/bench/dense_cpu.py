"""Usage: dense_cpu.py [ROW...]: dense LU and QR on the CPU, beside LAPACK on the same OpenBLAS.

Both sides start from the same file, out of the page cache. Needs 14G of memory and 12G of disk."""

import os
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from dense_runs import (
    Run,
    by_turns,
    heading,
    read_matrix,
    row,
    run_matfit,
    time_one_vector,
    write_matrix,
)
from scipy.linalg import blas, lapack

CPU = ("--device", "cpu", "--cpus", str(len(os.sched_getaffinity(0))))


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    value = work()
    return time.perf_counter() - start, value


def gemm_rate() -> float:
    a = np.asfortranarray(np.random.default_rng(0).random((4000, 4000)))
    return 2 * 4000**3 / min(timed(lambda: blas.dgemm(1, a, a))[0] for _ in range(2))


def lapack_factors(job: str, path: str, n: int) -> tuple[float, float]:
    """Seconds to read and to factor."""
    reading, values = timed(lambda: read_matrix(path, n, n))
    a = values.reshape(n, n, order="F")
    if job == "lu":
        return reading, timed(lambda: lapack.dgetrf(a, overwrite_a=True))[0]
    return reading, timed(lambda: lapack.dgeqrf(a, lwork=256 * n, overwrite_a=True))[0]


def square(job: str, n: int, shares: list[int], gemm: float) -> None:
    path = write_matrix("A.npy", n, n, by_columns=True)
    mems = [f"{n * n * 8 // share // 2**20}M" if share > 1 else "8G" for share in shares]
    peers, *ours = by_turns(
        partial(lapack_factors, job, path, n),
        *(partial(run_matfit, job, path, n, *CPU, "--mem", mem) for mem in mems),
    )
    reading, factoring = min(peers, key=sum)
    print(
        f"  (the peer: read {reading:.2f} at {n * n * 8 / reading / 1e9:.1f} GB/s, factor {factoring:.2f})"
    )
    floor = (2 if job == "lu" else 4) / 3 * n**3 / gemm
    for share, mem, runs in zip(shares, mems, ours, strict=True):
        run = min(runs, key=Run.factoring)
        where = f"--mem {mem}: 1/{share} of the matrix" if share > 1 else "in memory"
        row(f"{job.upper()} {n}, {where}", run, run.factoring(), reading + factoring, floor)


def lu(gemm: float) -> None:
    square("lu", 12000, [1, 4], gemm)


def eighth(gemm: float) -> None:
    square("lu", 16384, [8], gemm)
    square("qr", 16384, [8], gemm)


def mixed_beside_double(n: int, mems: list[str], turns: int, gemm: float) -> None:
    solve = partial(run_matfit, "lu", write_matrix("A.npy", n, n, by_columns=True), n, *CPU)
    results = by_turns(
        partial(solve, "--mem", "16G"),
        *(partial(solve, "--mem", mem, precision="mixed") for mem in mems),
        turns=turns,
    )
    double, *others = (min(runs, key=lambda run: run.whole) for runs in results)
    print(f"  (double: {double.peak / 2**20:.0f}M, error {double.error:.0e}, {double.phases})")
    for mem, run in zip(mems, others, strict=True):
        row(f"LU {n}, mixed, --mem {mem}, to exit", run, run.whole, double.whole, n**3 / 3 / gemm)


def mixed(gemm: float) -> None:
    mixed_beside_double(16384, ["16G", "1100M"], 3, gemm)
    mixed_beside_double(32768, ["16G"], 1, gemm)


def tall(gemm: float) -> None:
    rows, cols = 2**22, 256
    path = write_matrix("A.npy", rows, cols, by_columns=True)
    run = run_matfit("qr", path, rows, *CPU, "--mem", "256M")
    reading, values = timed(lambda: read_matrix(path, rows, cols))
    a, b = values.reshape(rows, cols, order="F"), np.ones(rows)
    solving = timed(lambda: lapack.dgels(a, b, lwork=2**20, overwrite_a=True))[0]
    print(f"  (the peer: read {reading:.2f}, dgels {solving:.2f})")
    floor = max(reading, 2 * rows * cols**2 / gemm)
    row("least squares 4M x 256, --mem 256M", run, run.phases["factor"], reading + solving, floor)


def vector(_: float) -> None:
    n, random = 4000, np.random.default_rng(0)
    ours = time_one_vector(n, *CPU)
    factors, pivots, _ = lapack.zgetrf(random.random((n, n)) + 1j * random.random((n, n)))
    b = np.ones(n, complex)
    theirs = np.mean([timed(lambda: lapack.zgetrs(factors, pivots, b))[0] for _ in range(100)])
    print(
        f"one complex vector, n = {n}: {ours * 1e3:.2f} ms; zgetrs {theirs * 1e3:.2f} ms; {theirs / ours:.2f}x"
    )


ROWS = {bench.__name__: bench for bench in (lu, eighth, mixed, tall, vector)}
GEMM = gemm_rate()
print(f"{CPU[-1]} cores: dgemm {GEMM / 1e9:.0f} GF/s")
heading()
for chosen in sys.argv[1:] or ROWS:
    ROWS[chosen](GEMM)
