"""Usage: dense_peer.py PEER A.npy B.npy: the script that loads both files and makes one call.

Prints its seconds, without the interpreter's start and imports, and its peaks, as JSON."""

import importlib
import json
import resource
import sys
import time
from typing import Any

import numpy as np

name, a_path, b_path = sys.argv[1:]
on_card = name.startswith("torch")
library: Any = importlib.import_module("torch" if on_card else "scipy.linalg")
start = time.perf_counter()
a, b = np.load(a_path), np.load(b_path)
if on_card:
    a, b = library.from_numpy(a).cuda(), library.from_numpy(b).cuda().reshape(len(b), -1)

PEERS = {
    "torch.solve": lambda: library.linalg.solve(a, b).cpu(),
    "torch.lstsq": lambda: library.linalg.lstsq(a, b).solution.cpu(),
    "torch.cholesky": lambda: library.cholesky_solve(b, library.linalg.cholesky(a)).cpu(),
    "scipy.solve": lambda: library.lu_solve(
        library.lu_factor(a, overwrite_a=True, check_finite=False), b, check_finite=False
    ),
    "scipy.cholesky": lambda: library.cho_solve(
        library.cho_factor(a.T, overwrite_a=True, check_finite=False), b, check_finite=False
    ),
    "numpy.normal": lambda: np.linalg.solve(a.T @ a, a.T @ b),
}
PEERS[name]()
figures = {
    "seconds": time.perf_counter() - start,
    "peak": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024,
    "gpu_peak": library.cuda.max_memory_reserved() if on_card else 0,
}
print(json.dumps(figures))
