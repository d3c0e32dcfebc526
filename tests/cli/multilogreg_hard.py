"""Problems on which a small gradient proves nothing, and their minima by another route."""

import json
import subprocess

import numpy as np
from scipy import sparse

CODE = 999999999


def make(kind, rows=300, cols=5, classes=3):
    """X and labels from 0. Each kind spoils the same well-posed problem."""
    random = np.random.default_rng(1)
    x = random.normal(size=(rows, cols))
    weights = random.normal(size=(cols, classes)) * min(1, 2 / cols**0.5)
    weights[:2] = np.linspace(1, -1, classes)
    y = (x @ weights + random.gumbel(size=(rows, classes))).argmax(1)
    if kind == "timestamps":
        x[:, 0] = 1.7e9 + 600 * x[:, 0]
    elif kind == "start, end and duration":
        x[:, :2] = np.round([1.7e12, 1000] + x[:, :2] * [1e5, 100])
        x = np.c_[x[:, 0] + x[:, 1], x]
    elif kind == "nearly dependent":
        x[:, 1] = x[:, 2] + 1e-7 * x[:, 1]
    elif kind == "codes in all columns":
        x[:12] = CODE
    elif kind == "codes here and there":
        x[random.random(x.shape) < 0.005] = CODE
    elif kind == "one code that fits its label":
        x[np.flatnonzero(y == 0)[0], 0] = CODE
    elif kind == "fill values":
        x[:40, 1] = 1e20  # in rows of every class
    elif kind == "wild units":
        x *= np.logspace(-12, 12, cols)
    elif kind == "full set of dummies":
        x = np.c_[x, np.eye(3)[random.integers(3, size=rows)], np.zeros(rows)]
    elif kind == "all apart":
        y = (x @ weights).argmax(1)
    elif kind == "first class apart":
        y = np.where(x[:, 2] + x[:, 3] > 1, 0, np.maximum(y, 1))
    elif kind == "last class apart":
        y = np.where(x[:, 2] + x[:, 3] > 1, classes - 1, np.minimum(y, classes - 2))
    elif kind == "dummy of one class":
        x = np.c_[x, np.isin(np.arange(rows), np.flatnonzero(y == 1)[:3])]
    elif kind in ("reference level of one class", "reference level of all"):
        level = random.integers(1, 4, size=rows)
        level[np.flatnonzero(y == 1)[:3] if "one" in kind else np.arange(rows // 2)] = 0
        x = np.c_[x, np.eye(4)[level, 1:]]
    else:
        assert kind == "plain", kind
    return x, y


def wide(gap, rows=5000):
    """Over 1024 sparse features. The last is the sum of the two before it, but for `gap` times what
    the labels follow most; with None, it is that alone. Any gap but 0 has the same minimum."""
    random = np.random.default_rng(2)
    x = sparse.csr_matrix(random.normal(size=(rows, 1030)) * (random.random((rows, 1030)) < 0.02))
    first, second, hidden = random.normal(size=(3, rows, 1)) * (random.random((rows, 1)) < 0.015)
    y = (hidden + random.logistic(size=(rows, 1)) > 0).ravel().astype(int)
    last = hidden if gap is None else first + second + gap * hidden
    return sparse.hstack([x, first, second, last]), y


def held_out(y, share):
    """The rows that params.validation holds out: by SplitMix64, but no class's first."""
    bits = np.uint64(0x76616C6964) + np.arange(1, len(y) + 1, dtype=np.uint64) * np.uint64(
        0x9E3779B97F4A7C15
    )
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    held = bits / 2.0**64 < share
    held[np.unique(y, return_index=True)[1]] = False
    return held


class Problem:
    """In original units and extended precision."""

    def __init__(self, x, y, icpt, reg, symmetric=False):
        self.centring = np.eye(y.max()) - symmetric / (y.max() + 1)
        self.y = np.eye(y.max() + 1, dtype=bool)[y]
        scales = np.where(np.ptp(x, axis=0) > 0, x.var(0, ddof=1), 1) ** (icpt == 2)
        self.penalty = np.r_[reg * scales, [0] * (icpt > 0)][:, None]
        self.x = np.c_[x, np.ones((len(x), int(icpt > 0)))].astype(np.longdouble)

    def log_probabilities(self, b):
        scores = np.pad(self.x @ b, ((0, 0), (0, 1)))
        scores -= scores.max(1, keepdims=True)
        return scores - np.log(np.exp(scores).sum(1, keepdims=True))

    def value(self, b):
        if b.shape[1] == self.y.shape[1]:
            b = b[:, :-1] - b[:, -1:]
        penalty = (self.penalty * b * (b @ self.centring)).sum() / 2
        return float(penalty - self.log_probabilities(b)[self.y].sum())

    def newton_step(self, b):
        """By the SVD of the Hessian's square root."""
        p, classes = np.exp(self.log_probabilities(b)), self.y.shape[1]
        gradient = self.x.T @ (p - self.y)[:, :-1] + self.penalty * b @ self.centring
        root = np.sqrt(p)[:, :, None] * (np.eye(classes) - p[:, None, :])[:, :, :-1]
        root = (root[:, :, None, :] * self.x[:, None, :, None]).reshape(-1, b.size)
        penalty_root = np.kron(
            np.diag(np.sqrt(self.penalty[:, 0])), np.linalg.cholesky(self.centring).T
        )
        root = np.r_[root, penalty_root].astype(float)
        norms = np.maximum(np.linalg.norm(root, axis=0), 1e-300)
        _, sizes, axes = np.linalg.svd(root / norms, full_matrices=False)
        axes = (axes / np.maximum(sizes, 1e-300)[:, None])[sizes > 2e-14 * sizes[0]]
        axes[:, ~root.any(0)] = 0
        return -(axes.T @ (axes @ (gradient.ravel() / norms)) / norms).reshape(b.shape)

    def least(self):
        """It goes on long after the gains stop: a row with a code can hide the rest for a while."""
        b = np.zeros((self.x.shape[1], self.y.shape[1] - 1), np.longdouble)
        value, idle = self.value(b), 0
        while idle < 15:
            step = self.newton_step(b)
            while self.value(b + step) > value + 1e-9:
                step /= 2
            b += step
            idle = idle + 1 if value - self.value(b) < 1e-8 else 0
            value = self.value(b)
        return value


def write(x, y, params, is_sparse=False, precision="double", weights=None):
    if is_sparse:
        sparse.save_npz("X.npz", sparse.csr_matrix(x), compressed=False)
    else:
        np.save("X.npy", x)
    np.save("Y.npy", y + 1)
    inputs = {"X": "X.npz" if is_sparse else "X.npy", "Y": "Y.npy"}
    if weights is not None:
        np.save("W.npy", weights)
        inputs["W"] = "W.npy"
    spec = {"job": "multilogreg", "inputs": inputs, "params": params, "precision": precision}
    with open("job.yaml", "w") as file:
        json.dump({**spec, "output": "out"}, file)


def fit(*arguments, device="cpu", **keywords):
    """The report's result, with the warnings."""
    write(*arguments, **keywords)
    command = ["matfit", "run", "job.yaml", "--quiet", "--cpus", "2", "--device", device]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    with open("out/report.json") as file:
        return {**json.load(file)["result"], "warnings": done.stderr}


def expect_minimum(problem, least, case):
    """Of the run in ./out: its claim, and the coefficients that it wrote."""
    with open("out/report.json") as file:
        result = json.load(file)["result"]
    value = problem.value(np.load("out/coefficients.npy"))
    assert result["converged"], (case, result)
    assert abs(result["objective"] / least - 1) < 1e-6, (case, result, least)
    assert abs(value / least - 1) < 1e-6, (case, value, least)
