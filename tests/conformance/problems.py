"""The test matrices. Each is a base with entries near 1, whose rows and columns are scaled by
powers of two, so the reference solves exactly what is stored. A wide matrix is the adjoint of a
tall one."""

import sys
from collections import namedtuple
from functools import partial
from math import isqrt
from pathlib import Path

import numpy as np
from reference import solve_square, solve_weighted

sys.path.append(str(Path(__file__).parents[1] / "sparse"))
from matrices import scattered  # noqa: E402

# isort: split
from harness import RANDOM, random  # noqa: E402

# Exponents of two: the widest scale of a row or column, the weights of heavy rows, and the limits.
Range = namedtuple("Range", "reach weights overflow underflow")
DOUBLE = Range(332, (20, 66, 332), 1022, -1015)
SINGLE = Range(40, (12, 24, 40), 126, -120)

# `exact` is None for a singular matrix. x * units is in the base's units, where `condition` holds.
Problem = namedtuple("Problem", "a b exact doubt condition units weighted", defaults=[None] * 5)


class Draft:
    """The matrix diag(2^row_exponents) base diag(2^col_exponents), with rows >= cols."""

    def __init__(self, rows, cols, dtype, sparse, precision, far):
        self.wide, self.square = rows < cols, rows == cols
        self.rows, self.cols = max(rows, cols), min(rows, cols)
        self.dtype, self.sparse, self.single = dtype, sparse, precision == "single"
        self.range = DOUBLE if far or precision == "double" else SINGLE
        self.row_exponents, self.col_exponents = np.zeros(self.rows, int), np.zeros(self.cols, int)
        self.base, self.shift, self.disputed = None, 0, None

    def random(self, *shape):
        return random(shape, None, self.dtype)

    def from_square(self, a):
        """Repeats the rows of a to fill a tall matrix, and turns a real one complex, exactly."""
        if not self.square:
            a = a[np.arange(self.rows) % self.cols] * RANDOM.uniform(0.5, 1, (self.rows, 1))
        if self.dtype is complex:
            turns = np.array([1, 1j, -1, -1j])
            a = a * RANDOM.choice(turns, (self.rows, 1)) * RANDOM.choice(turns, self.cols)
        self.base = a


def plain(d):
    if d.sparse:
        d.base = scattered(d.rows, d.cols, d.dtype)
    else:
        d.base = d.random(d.rows, d.cols)
        d.base[RANDOM.permutation(d.rows)[: d.cols], np.arange(d.cols)] += 2 * d.cols**0.5


def orthonormal(d, rows):
    if not d.sparse:
        return np.linalg.qr(d.random(rows, d.cols))[0]
    q = np.eye(rows, d.cols, dtype=d.dtype)
    for _ in range(2):
        i, j = RANDOM.permutation(rows)[: rows // 2 * 2].reshape(2, -1)
        angle = RANDOM.uniform(0, 2 * np.pi, (len(i), 1))
        cos, sin = np.cos(angle), np.sin(angle) * (1j if d.dtype is complex else 1)
        q[i], q[j] = cos * q[i] + sin * q[j], cos * q[j] - sin.conj() * q[i]
    return q


def singular_values(d, profile, share=1.0):
    """As LAPACK's xLATMS: from 1 down to 1 / condition, which costs `share` of the most digits."""
    digits = share * ((5 if d.single else 11) if d.square else (3 if d.single else 6))
    place = np.linspace(0, 1, d.cols)
    fall = {"geometric": place, "one small": place == 1, "one large": place > 0}[profile]
    d.base = orthonormal(d, d.rows) * 10 ** (-digits * fall) @ orthonormal(d, d.cols).conj().T


def triangular(d, side=np.triu):
    a = d.random(d.cols, d.cols) / d.cols**0.5
    if d.sparse:
        a *= RANDOM.random(a.shape) < 6 / d.cols
    d.from_square(side(a) + 2 * np.eye(d.cols))


def banded(d):
    d.from_square(np.triu(np.tril(d.random(d.cols, d.cols), 1), -2) + 4 * np.eye(d.cols))


def mesh(d):
    side = isqrt(d.cols)
    d.from_square(4 * np.eye(d.cols) - sum(np.eye(d.cols, k=k) for k in (1, -1, side, -side)))


def row_of_ones(d):
    d.base[d.rows // 2] = 1


def penalty(d):
    """Boundary values, imposed by 1e30 on the diagonal."""
    for i in [0, *RANDOM.choice(np.arange(1, d.cols - 1), d.cols // 10, False), d.cols - 1]:
        d.base[i] /= 2.0**100
        d.base[i, i], d.row_exponents[i] = 1, 100


def wilkinson(d):
    a = np.eye(d.cols) - np.tril(np.ones((d.cols, d.cols)), -1)
    a[:, -1] = RANDOM.uniform(0.5, 1, d.cols)
    d.from_square(a)


def shooting(d):
    """Multiple shooting for a boundary value problem (Wright, 1993): its pivots grow."""
    step = np.exp(-0.05) * np.array([[np.cosh(0.3), np.sinh(0.3)], [np.sinh(0.3), np.cosh(0.3)]])
    a = np.eye(d.cols) - np.kron(np.eye(d.cols // 2, k=-1), step)
    a[:2, -2:] = np.eye(2)
    d.from_square(a)


def scale_long_side(d):
    """The weights of a fit change its answer, so there a third of the rows become light, and those
    that remain still have full rank."""
    reach = d.range.reach
    d.row_exponents = RANDOM.integers(-reach, reach + 1, d.rows)
    if not d.square:
        d.row_exponents = -np.abs(d.row_exponents) * (RANDOM.random(d.rows) < 1 / 3)
        d.row_exponents[np.abs(d.base).argmax(0)] = 0


def scale_short_side(d):
    d.col_exponents = RANDOM.integers(-d.range.reach, d.range.reach + 1, d.cols)


def scale_rows(d):
    (scale_short_side if d.wide else scale_long_side)(d)


def scale_columns(d):
    (scale_long_side if d.wide else scale_short_side)(d)


def overflow(d):
    d.shift = d.range.overflow


def underflow(d):
    d.shift = d.range.underflow


def heavy(d, touching, where):
    """Adds rows to a fit, or columns to a wide matrix, that touch "one" unknown each, or "all"."""
    places = {"first": [0], "middle": [d.rows // 2 + 1], "last": [d.rows]}
    places = places.get(where) or np.sort(RANDOM.integers(d.rows, size=4))
    rows = d.random(len(places), d.cols)
    if touching == "one":
        rows = np.eye(d.cols)[RANDOM.choice(d.cols, len(places), False)]
    d.base = np.insert(d.base, places, rows * np.abs(d.base).max(), 0)
    d.row_exponents = np.insert(
        d.row_exponents, places, RANDOM.choice(d.range.weights, len(places))
    )
    d.rows += len(places)


def dispute(d):
    """The heavy row will be stored as four that disagree."""
    d.disputed = d.row_exponents.argmax()


def dependent(d, first, second):
    d.base[:, d.cols * 2 // 3] = first * d.base[:, 0] + second * d.base[:, 1]


def repeated_row(d):
    d.base[d.rows * 2 // 3] = d.base[1]


def half_rank(d):
    d.base[:, 1::2] = 0.3 * d.base[:, ::2] + 0.7 * np.roll(d.base[:, ::2], 1, 1)


def indicators(d):
    """A 0/1 column for every level of two factors: each factor's columns sum to 1."""
    first, d.base = d.cols // 3, np.zeros((d.rows, d.cols), d.dtype)
    for start, levels in [(0, first), (first, d.cols - first)]:
        d.base[np.arange(d.rows), start + RANDOM.permutation(d.rows) % levels] = 1


ANY, SQUARE, OBLONG = ("square", "tall", "wide"), ("square",), ("tall", "wide")
# name: (shapes, steps...)
FAMILIES = {
    "plain": (ANY, plain),
    "geometric": (ANY, partial(singular_values, profile="geometric", share=0.45)),
    "geometric-ill": (ANY, partial(singular_values, profile="geometric")),
    "one-small": (ANY, partial(singular_values, profile="one small", share=0.7)),
    "one-large": (ANY, partial(singular_values, profile="one large", share=0.7)),
    "upper": (ANY, triangular),
    "lower": (SQUARE, partial(triangular, side=np.tril)),
    "banded": (ANY, banded),
    "mesh": (ANY, mesh),
    "mesh-ones": (SQUARE, mesh, row_of_ones),
    "rows": (ANY, plain, scale_rows),
    "columns": (ANY, plain, scale_columns),
    "both": (ANY, plain, scale_rows, scale_columns),
    "both-banded": (ANY, banded, scale_rows, scale_columns),
    "both-upper": (SQUARE, triangular, scale_rows, scale_columns),
    "penalty": (SQUARE, mesh, penalty),
    "overflow": (ANY, plain, overflow),
    "underflow": (ANY, plain, underflow),
    "wilkinson": (SQUARE, wilkinson),
    "shooting": (SQUARE, shooting),
    **{
        f"heavy-{touching}-{where}": (OBLONG, plain, partial(heavy, touching=touching, where=where))
        for touching in ("one", "all")
        for where in ("first", "middle", "last", "several")
    },
    "heavy-disputed": (("tall",), plain, partial(heavy, touching="one", where="middle"), dispute),
    "singular-zero": (ANY, plain, partial(dependent, first=0, second=0)),
    "singular-copy": (ANY, plain, partial(dependent, first=1, second=0)),
    "singular-rounded": (ANY, plain, partial(dependent, first=0.3, second=0.7)),
    "singular-scaled": (
        ANY,
        plain,
        partial(dependent, first=1, second=0),
        scale_rows,
        scale_columns,
    ),
    "singular-row": (SQUARE, plain, repeated_row),
    "singular-half": (ANY, plain, half_rank),
    "singular-indicators": (OBLONG, indicators),
}
# With double's range, for the precisions that factor in single.
FAMILIES |= {f"{name}-far": FAMILIES[name] for name in ("rows", "both", "overflow", "underflow")}


def under_one(values):
    return values / np.ldexp(1.0, np.frexp(np.abs(values).max())[1])


def make(name, rows, cols, is_complex, sparse, precision, consistent):
    far = name.endswith("-far")
    d = Draft(rows, cols, complex if is_complex else float, sparse, precision, far)
    for step in FAMILIES[name][1:]:
        step(d)
    rounded = (np.complex64 if is_complex else np.float32) if d.single else d.dtype
    weights, scales = 2.0**d.row_exponents, 2.0 ** (d.col_exponents + d.shift)

    def store(values, by):
        """The scaled values as stored, and unscaled again, since they may have underflowed."""
        stored = (values.astype(rounded) * by).astype(d.dtype if far else rounded)
        return stored, stored * (1 / by)

    a, base = store(under_one(d.base), weights[:, None] * scales)
    matrix = base.conj().T if d.wide else base
    x = d.random(matrix.shape[1], RANDOM.choice([1, 3, 6]))
    b = matrix @ (x + np.sign(x.real))
    if not consistent:
        b += d.random(*b.shape) * np.abs(b).mean()
    b, base_b = store(under_one(b), (scales if d.wide else weights * 2.0**d.shift)[:, None])
    a = a.conj().T if d.wide else a
    if name.startswith("singular"):
        return Problem(a, b)

    if d.square:
        y, doubt, condition = solve_square(base, base_b)
    else:
        y, doubt, condition = solve_weighted(base, weights, base_b, d.wide)
    if d.disputed is not None:
        # Four rows of half the weight, whose right-hand sides have the same mean.
        i, places = d.disputed, [0, d.rows // 3, d.rows]
        a, b = np.insert(a, places, a[i] / 2, 0), np.insert(b, places, b[i] * [[0], [1], [0]], 0)
        a[i + 2] /= 2
    units = (weights if d.wide else 2.0**d.col_exponents)[:, None]
    return Problem(
        a, b, y if d.wide else y / units, doubt, condition, units, name.startswith("heavy")
    )


def load(path):
    """A stored square matrix whose rows are in any units, with a right-hand side."""
    a = np.load(path)
    weights = np.ldexp(1.0, np.frexp(np.abs(a).max(1, keepdims=True))[1])
    b = a @ RANDOM.uniform(1, 2, (len(a), 2))
    return Problem(a, b, *solve_square(a / weights, b / weights), np.ones((len(a), 1)))
