"""Shared by the tests of regressions, which tests/cli/regression.bats runs."""

import csv
import json
import os
from fractions import Fraction
from pathlib import Path

import numpy as np
import scipy.sparse
import scipy.stats
from common import FormatTest

# Such as "--device gpu", for the runs that stream.
FLAGS = os.environ.get("REGRESSION_FLAGS", "").split()


def reference(a, b, w=None):
    """Estimates, standard errors, t and p, by NumPy's QR."""
    w = np.ones(len(a)) if w is None else w
    q, r = np.linalg.qr(a * np.sqrt(w)[:, None])
    x = np.linalg.solve(r, q.T @ (b * np.sqrt(w)))
    freedom = np.count_nonzero(w) - a.shape[1]
    errors = np.linalg.norm(np.linalg.inv(r), axis=1) * np.sqrt(w @ (b - a @ x) ** 2 / freedom)
    return np.c_[x, errors, x / errors, 2 * scipy.stats.t.sf(abs(x / errors), freedom)]


def exact_fit(a, b, w):
    """For integers with any weights, by elimination on the normal equations."""
    rows, counts = np.unique(np.c_[a, b, w], axis=0, return_counts=True)
    both = rows[:, :-1].astype(np.int64).astype(object)
    weights = np.array(list(map(Fraction, rows[:, -1].tolist()))) * counts.astype(object)
    system = (both[:, :-1].T * weights) @ both
    for i, row in enumerate(system):
        row /= row[i]
        others = np.arange(len(system)) != i
        system[others] -= np.outer(system[others, i], row)
    return system[:, -1].astype(float)


def with_ones(a):
    return np.c_[a, np.ones(len(a))]


def dummies(column):
    return column[:, None] == np.unique(column)[1:]


class FitTest(FormatTest):
    def save(self, **arrays):
        """The inputs of a spec."""
        for name, array in arrays.items():
            if scipy.sparse.issparse(array):
                scipy.sparse.save_npz(name, array, compressed=False)
            else:
                np.save(name, array)
        return {k: k + (".npz" if scipy.sparse.issparse(v) else ".npy") for k, v in arrays.items()}

    def table(self, name="table.csv", **columns):
        with open(name, "w", newline="") as file:
            csv.writer(file).writerows([columns, *zip(*(list(c) for c in columns.values()))])
        return name

    def fit(self, inputs, params=None, flags=(), precision="double", **output):
        spec = self.spec("qr", inputs, params=params or {}, output=output, precision=precision)
        self.printed = self.matfit("run", spec, *flags)
        self.report = json.loads(Path(output.get("dir", "results"), "report.json").read_text())
        self.result = self.report["result"]
        return np.load(Path(output.get("dir", "results"), self.main_file(inputs)))

    @staticmethod
    def main_file(inputs):
        return "predictions.npy" if "coefficients" in inputs else "solution.npy"

    def statistics(self):
        """The names, and the four columns of numbers."""
        with open("results/statistics.csv", newline="") as file:
            header, *rows = csv.reader(file)
        self.assertEqual(header[-5:], ["name", "estimate", "std_error", "t", "p"])
        numbers = [[float(cell or "nan") for cell in row[-4:]] for row in rows]
        return [" ".join(row[:-4]) for row in rows], np.array(numbers)

    def assert_close(self, actual, expected, tolerance=1e-10):
        np.testing.assert_allclose(
            actual, expected, rtol=0, atol=tolerance * np.max(np.abs(expected))
        )

    def assert_statistics(self, expected):
        np.testing.assert_allclose(self.statistics()[1], expected, rtol=1e-9, atol=1e-300)

    def assert_run_fails(self, inputs, *phrases, status=2, **keys):
        done = self.attempt("run", self.spec("qr", inputs, **keys))
        self.assertEqual(done.returncode, status, done.stderr)
        for phrase in phrases:
            self.assertIn(phrase, done.stderr)
