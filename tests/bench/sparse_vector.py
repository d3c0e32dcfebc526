"""`matfit solve` on kept sparse factors, a vector at a time, beside SciPy's splu.

matfit's time includes both pipes, the refinement and the check. Each figure is a median."""

import json
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from dense_runs import by_turns
from scipy.sparse.linalg import splu

RANDOM = np.random.default_rng(0)


def laplacian(*sides: int) -> Any:
    a = sp.csr_matrix((1, 1))
    for side in sides:
        a = sp.kronsum(a, sp.diags([-1, 2, -1], [-1, 0, 1], (side, side)))
    return a


def seconds_each(solve: Callable[[Any], Any], vectors: Any) -> list[float]:
    seconds = []
    for b in vectors:
        start = time.perf_counter()
        solve(b)
        seconds.append(time.perf_counter() - start)
    return seconds


def compare(name: str, a: Any) -> None:
    sp.save_npz("A.npz", a.tocsr(), compressed=False)
    Path("job.yaml").write_text(
        json.dumps({"job": "lu", "inputs": {"A": "A.npz"}, "output": "out"})
    )
    shutil.rmtree("out", ignore_errors=True)
    subprocess.run(["matfit", "run", "job.yaml", "--quiet"], check=True)
    vectors, peer = RANDOM.standard_normal((50, a.shape[0])).astype(a.dtype), splu(a.tocsc())
    command = ["matfit", "solve", "out"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def solve(b: Any) -> Any:
            assert server.stdin and server.stdout
            server.stdin.write(b.data)
            server.stdin.flush()
            return np.frombuffer(server.stdout.read(b.nbytes), b.dtype)

        assert np.allclose(solve(vectors[0]), peer.solve(vectors[0]))
        turns = by_turns(
            lambda: seconds_each(solve, vectors), lambda: seconds_each(peer.solve, vectors), turns=8
        )
    ours, theirs = (1e3 * np.median(seconds) for seconds in turns)
    print(f"{name:44} {ours:6.2f}ms {theirs:6.2f}ms {theirs / ours:7.2f}", flush=True)


MESH, EYE = laplacian(100, 100), sp.eye(10000)
print(f"{'matfit solve, sparse, n = 10000, a vector':44}   matfit     splu  x peer")
compare("2D Laplacian", MESH)
compare("The same, shifted into its spectrum", MESH - 0.5 * EYE)
compare("The same, with a complex shift", MESH - (0.5 + 0.1j) * EYE)
compare("2D convection and diffusion", MESH + sp.diags([0.5, -0.5], [0, -1], MESH.shape))
compare("3D Laplacian", laplacian(20, 20, 25))
compare("Tridiagonal", laplacian(10000) + EYE)
