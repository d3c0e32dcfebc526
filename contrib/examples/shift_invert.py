"""Usage: shift_invert.py A.npy SHIFT [OPTION...]: the six eigenvalues of A nearest to SHIFT.

SciPy's ARPACK asks for one solve with A - SHIFT I at a time. matfit factors that matrix once, and
`matfit solve` answers each request from the resident factors. OPTIONs go to matfit."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigs


def factor(shifted: Any, folder: Path, options: list[str]) -> Path:
    np.save(folder / "shifted.npy", shifted)
    spec = {"job": "lu", "inputs": {"A": "shifted.npy"}, "output": "out"}
    (folder / "job.yaml").write_text(json.dumps(spec))
    subprocess.run(["matfit", "run", "--quiet", str(folder / "job.yaml"), *options], check=True)
    return folder / "out"


def nearest_eigenvalues(a: Any, shift: complex, options: list[str]) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        factors = factor(a - shift * np.eye(len(a)), Path(folder), options)
        command = ["matfit", "solve", str(factors), *options]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

            def solve(b: Any) -> Any:
                assert server.stdin and server.stdout
                server.stdin.write(b.astype("<c16").tobytes())
                server.stdin.flush()
                return np.frombuffer(server.stdout.read(16 * len(a)), "<c16")

            inverse = LinearOperator(a.shape, solve, dtype=complex)
            return eigs(a, sigma=shift, OPinv=inverse, return_eigenvectors=False)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    matrix = np.load(sys.argv[1]).astype(complex)
    for value in nearest_eigenvalues(matrix, complex(sys.argv[2]), sys.argv[3:]):
        print(value)
