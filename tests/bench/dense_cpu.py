"""Usage: dense_cpu.py [ROW...]: dense jobs on the CPU, from start to exit, beside SciPy and NumPy.

Needs 14G of memory and 9G of disk."""

import sys
import time

import numpy as np
from dense_runs import (
    CORES,
    heading,
    on_cores,
    row,
    run_matfit,
    run_peer,
    time_one_vector,
    write_problem,
    write_spec,
)
from scipy.linalg import lapack

CPU = ("--device=cpu", f"--cpus={CORES}")


def lu() -> None:
    paths = write_problem(20000, 20000)
    peer, spec = run_peer("scipy.solve", paths), write_spec("lu", paths)
    double = run_matfit(spec, *CPU, "--mem=8G")
    row("LU 20000", double, peer)
    row("  in 400M", run_matfit(spec, *CPU, "--mem=400M"), peer)
    mixed = run_matfit(write_spec("lu", paths, precision="mixed"), *CPU, "--mem=8G")
    row("  mixed", mixed, peer)
    row("  mixed, beside our double", mixed, double)


def definite() -> None:
    paths = write_problem(20000, 20000, definite=True)
    peer, spec = run_peer("scipy.cholesky", paths), write_spec("lu", paths)
    row("positive definite 20000", run_matfit(spec, *CPU, "--mem=8G"), peer)
    row("  in 400M", run_matfit(spec, *CPU, "--mem=400M"), peer)
    spec = write_spec("lu", paths, params={"structure": "positive_definite"})
    row("  declared so", run_matfit(spec, *CPU, "--mem=8G"), peer)


def sides() -> None:
    paths = write_problem(5000, 5000, 5000)
    run = run_matfit(write_spec("lu", paths), CPU[0], "--cpus=2", "--mem=2G", pinned=on_cores(2))
    row("LU 5000, 5000 right-hand sides, 2 cores", run, run_peer("scipy.solve", paths, on_cores(2)))


def tall() -> None:
    paths = write_problem(2**22, 256)
    run = run_matfit(write_spec("qr", paths), *CPU, "--mem=512M")
    row("least squares 4M x 256 in 512M", run, run_peer("numpy.normal", paths))


def vector() -> None:
    n, random = 4000, np.random.default_rng(0)
    ours = time_one_vector(n, *CPU)
    factors, pivots, _ = lapack.zgetrf(random.random((n, n)) + 1j * random.random((n, n)))
    start = time.perf_counter()
    for _ in range(100):
        lapack.zgetrs(factors, pivots, np.ones(n, complex))
    theirs = (time.perf_counter() - start) / 100
    print(f"a complex vector, n = {n}: {ours * 1e3:.2f} ms; zgetrs {theirs * 1e3:.2f} ms")


ROWS = {bench.__name__: bench for bench in (lu, definite, sides, tall, vector)}
if __name__ == "__main__":
    heading()
    for chosen in sys.argv[1:] or ROWS:
        ROWS[chosen]()
