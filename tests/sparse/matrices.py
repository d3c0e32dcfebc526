"""Sparse test matrices and jobs, on the dense tests' harness. Needs only NumPy."""

import json
import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "dense"))
from harness import RANDOM, Job, random  # noqa: E402


def scattered(rows, cols, dtype="float64", per_line=2):
    """Well conditioned, with its strong entries off the diagonal."""
    a, side = np.zeros((rows, cols), dtype), min(rows, cols)
    count = per_line * max(rows, cols)
    a[RANDOM.integers(rows, size=count), RANDOM.integers(cols, size=count)] = random(
        count, None, dtype
    )
    a[RANDOM.permutation(rows)[:side], RANDOM.permutation(cols)[:side]] = 4 + random(
        side, None, dtype
    )
    return a


def write_matrix_market(path, a):
    rows, cols = np.nonzero(a)
    values = a[rows, cols]
    field, parts = (
        ("complex", [values.real, values.imag]) if np.iscomplexobj(a) else ("real", [values])
    )
    header = (
        f"%%MatrixMarket matrix coordinate {field} general\n{a.shape[0]} {a.shape[1]} {len(rows)}"
    )
    np.savetxt(path, np.c_[(rows + 1, cols + 1, *parts)], "%.17g", header=header, comments="")


def read_matrix_market(path):
    header, *lines = Path(path).read_text().splitlines()
    rows, cols, _ = map(int, lines[0].split())
    entries = np.loadtxt(lines[1:], ndmin=2)
    a = np.zeros((rows, cols), complex)
    values = 1 if "pattern" in header else entries[:, 2:] @ [1, 1j][: entries.shape[1] - 2]
    a[entries[:, 0].astype(int) - 1, entries[:, 1].astype(int) - 1] = values
    return a


class SparseJob(Job):
    """`a` is an array, or what a spec holds under inputs.A."""

    def __init__(self, device, kind, a, b=None, method="sparse", ordering="auto", **keys):
        params = {"method": method, "ordering": ordering}
        if "structure" in keys:
            params["structure"] = keys.pop("structure")
        super().__init__(device, kind, None, b, params=params, **keys)
        spec = json.loads(self.spec.read_text())
        spec["inputs"]["A"] = a
        if isinstance(a, np.ndarray):
            self.a, spec["inputs"]["A"] = a, "A.mtx"
            write_matrix_market(self.folder / "A.mtx", a)
        self.spec.write_text(json.dumps(spec))


def fill_in(offsets, **keys):
    return {"generate": "diagonals", "rows": 16385, "offsets": offsets, **keys}


def poisson(grid, **keys):
    return {"generate": "poisson", "grid": grid, **keys}
