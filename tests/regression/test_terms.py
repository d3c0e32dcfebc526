"""The intercept, weights, ridge and statistics, on every path of QR."""

import os
import re
import unittest
from pathlib import Path

import numpy as np
import scipy.sparse
from fits import FLAGS, FitTest, dummies, exact_fit, reference, with_ones
from sklearn.linear_model import Ridge


class Paths(FitTest):
    def problems(self):
        dense = self.random.standard_normal((70000, 15)) * np.logspace(-3, 3, 15)
        sparse = scipy.sparse.random(900, 120, 0.03, "csr", random_state=1)
        yield "QR", dense[:200], {}
        yield "streaming", dense, {}
        yield "QR", np.asfortranarray(dense), {}
        yield "streaming", self.random.standard_normal((600, 300)), {}
        yield "multifrontal", sparse, {"method": "sparse"}

    def test_weights_and_statistics(self):
        for method, a, params in self.problems():
            with self.subTest(method):
                full = with_ones(a.toarray() if scipy.sparse.issparse(a) else a)
                b = 0.01 * full @ (1 / full.std(0).clip(1e-3)) + self.random.standard_normal(
                    (2, len(full))
                )
                w = self.random.uniform(0, 3, len(full)) * (np.arange(len(full)) % 50 > 0)
                inputs = self.save(A=a, B=b.T, W=w)
                x = self.fit(
                    inputs,
                    params | {"icpt": 1},
                    FLAGS,
                    statistics=True,
                    fitted=True,
                    residuals=True,
                )
                self.assertIn(method, self.report["plan"]["method"])
                self.assert_statistics(np.r_[reference(full, b[0], w), reference(full, b[1], w)])
                self.assertEqual(self.statistics()[0][-2:], [f"y2 x{a.shape[1]}", "y2 intercept"])
                self.assert_close(np.load("results/fitted.npy"), full @ x)
                self.assert_close(np.load("results/residuals.npy"), b.T - full @ x)
                centred = b.T - np.average(b, 1, w)
                self.assert_close(
                    self.result["r_squared"], 1 - w @ (b.T - full @ x) ** 2 / (w @ centred**2)
                )

    def test_ridge_as_scikit_learn(self):
        wide = ("", self.random.standard_normal((30, 80)), {})
        for method, a, params in [*self.problems(), wide]:
            with self.subTest(method):
                full = a.toarray() if scipy.sparse.issparse(a) else a
                b, w = self.random.uniform(1, 3, (2, len(full)))
                peer = Ridge(alpha=2.5, solver="svd").fit(full, b, w)
                params = params | {"icpt": 1, "reg": 2.5}
                x = self.fit(self.save(A=a, B=b, W=w), params, FLAGS, statistics=True)
                self.assert_close(x, np.r_[peer.coef_, peer.intercept_])
                self.assert_close(self.result["r_squared"], peer.score(full, b, w), 1e-8)
                self.assertTrue(np.isnan(self.statistics()[1][:, 1:]).all())


class Terms(FitTest):
    def test_complex_and_single(self):
        a = self.random.standard_normal((50, 4)) + 1j * self.random.standard_normal((50, 4))
        b, w = self.random.uniform(1, 2, (2, 50))
        for matrix, precision, tolerance in (
            (a, "double", 1e-12),
            (a.real.astype("f4"), "single", 1e-5),
        ):
            x = self.fit(self.save(A=matrix, B=b, W=w), {"icpt": 1}, precision=precision)
            expected = np.linalg.lstsq(
                with_ones(matrix) * np.sqrt(w)[:, None], b * np.sqrt(w), None
            )
            self.assert_close(x, expected[0], tolerance)

    def test_a_constant_target_has_no_r_squared(self):
        inputs = self.save(A=self.random.random((24000, 2)), B=np.full(24000, 0.1))
        self.fit(inputs, {"icpt": 1}, statistics=True)
        self.assertIsNone(self.result["r_squared"])

    def test_r_squared_is_centred_only_beside_a_constant(self):
        a, (b, w) = self.random.uniform(1, 2, (900, 3)), self.random.uniform(5, 6, (2, 900))
        marks = scipy.sparse.csr_matrix(np.c_[np.tile(np.eye(300), (3, 1)), a])
        for matrix, centred in (
            (a, False),
            (np.c_[a, np.full(900, 3)], True),
            (np.c_[a, np.r_[np.ones(899), 2]], False),
            (np.c_[a / a.sum(1)[:, None] * [1e-5, 1, 1e5], a[:, 0]], True),
            (marks, True),
            (marks[:, 1:], False),
        ):
            x = self.fit(self.save(A=matrix, B=b, W=w), statistics=True)
            total = w @ (b - centred * np.average(b, weights=w)) ** 2
            self.assert_close(self.result["r_squared"], 1 - w @ (b - matrix @ x) ** 2 / total)
            self.assertEqual(self.result["r_squared_about"], "mean" if centred else "zero")

    def test_columns_in_extreme_units(self):
        a, b = self.random.standard_normal((40, 3)), self.random.standard_normal(40)
        units = np.array([1e-200, 1, 1e200])
        self.fit(self.save(A=a * units, B=b), statistics=True)
        self.assert_statistics(reference(a, b) / np.c_[units, units, np.ones((3, 2))])

    def test_the_digits_claimed_allow_for_the_roots_of_weights(self):
        a, b = self.random.integers(-99, 99, (40, 3)), self.random.integers(-99, 99, 40)
        a, w = a * 1.0, self.random.integers(2, 8, 40)
        a[:, 1] += 1e4 * a[:, 0]
        for matrix in a, scipy.sparse.csr_matrix(a):
            found = self.fit(
                self.save(A=matrix, B=b, W=w), {"method": "dense" if matrix is a else "sparse"}
            )
            self.assertLess(self.result["forward_error"], 1e-7)
            self.assert_close(found, exact_fit(a, b, w), self.result["forward_error"])

    def test_weights_of_every_size_leave_most_digits(self):
        for seed in range(8):
            draw = np.random.default_rng(seed)
            a, b = draw.integers(-99, 99, (12, 6)), draw.integers(-99, 99, 12)
            w = 10 ** draw.uniform(-25, 25, 12)
            found = self.fit(self.save(A=a * 1.0, B=b * 1.0, W=w))
            self.assertLess(self.result["forward_error"], 1e-8)
            self.assert_close(found, exact_fit(a, b, w), self.result["forward_error"])

    def test_an_observation_that_is_repeated_with_a_huge_weight(self):
        a, b = self.random.integers(-99, 99, (40, 4)), self.random.integers(-99, 99, 40)
        a[1], b[1], w = a[0], b[0], np.r_[1e24, 1e24, np.ones(38)]
        found = self.fit(self.save(A=a * 1.0, B=b * 1.0, W=w))
        self.assertLess(self.result["forward_error"], 1e-11)
        self.assert_close(found, exact_fit(a, b, w), self.result["forward_error"])
        # The rounding of their unlike weights would decide the fit.
        b[1], w[1] = b[0] + 1, 3e24
        self.assert_run_fails(
            self.save(A=a * 1.0, B=b * 1.0, W=w), "to working precision", status=4
        )

    def test_what_is_refused(self):
        inputs = self.save(A=np.eye(3), B=np.ones(3), W=[1, -2, 1])
        self.assert_run_fails(inputs, "W.npy: the weight of row 2 is -2")
        self.assert_run_fails(inputs, "kept factors", output={"keep_factors": True})
        self.assert_run_fails(inputs | {"W": "A.npy"}, "weights are one column")
        self.assert_run_fails(inputs | self.save(W=[1, 2]), "inputs.W has 2 rows")
        self.assert_run_fails({"A": "A.npy"}, "no target", params={"reg": 1})
        self.assert_run_fails(
            {"A": "A.npy", "B": "B.npy"}, "more rows", output={"statistics": True}
        )


class Peers(FitTest):
    def test_statsmodels(self):
        try:
            from statsmodels.regression.linear_model import WLS
        except ImportError:
            self.skipTest("needs statsmodels")
        x, z, w = self.random.uniform(1, 2, (3, 5000))
        group = self.random.choice(list("abcd"), 5000)
        y = x + 0.1 * (group == "c") + self.random.standard_normal(5000)
        table = {"path": self.table(x=x, g=group, w=w, y=y, z=z), "target": "y", "weights": "w"}
        self.fit({"A": table | {"categorical": "g"}}, {"icpt": 1}, statistics=True)
        peer = WLS(y, with_ones(np.c_[x, dummies(group), z]), w).fit()
        self.assert_statistics(np.c_[peer.params, peer.bse, peer.tvalues, peer.pvalues])
        keys = "r_squared", "adjusted_r_squared", "residual_variance", "degrees_of_freedom"
        expected = peer.rsquared, peer.rsquared_adj, peer.scale, peer.df_resid
        np.testing.assert_allclose([self.result[key] for key in keys], expected, rtol=1e-9)

    @unittest.skipUnless(os.environ.get("MATFIT_REFERENCE_DATA"), "needs MATFIT_REFERENCE_DATA")
    def test_nist(self):
        # Filip's powers, once rounded to doubles, have an exact answer 2.5e-8 from NIST's.
        for path in sorted(Path(os.environ["MATFIT_REFERENCE_DATA"], "nist").glob("*.dat")):
            with self.subTest(path.stem):
                text = path.read_text()
                certified = np.array(re.findall(r"^ +B\d+ +(\S+) +(\S+)", text, re.M), float)
                data = np.loadtxt(text.splitlines()[60:])
                icpt, a = int("B0" in text), data[:, 1:]
                if a.shape[1] == 1:
                    a = a ** np.arange(1, len(certified) + 1 - icpt)
                self.fit(self.save(A=a, B=data[:, 0]), {"icpt": icpt}, statistics=True)
                found = np.roll(self.statistics()[1][:, :2], icpt, 0)
                tolerance = 1e-7 if path.stem == "Filip" else 1e-9
                zero = 0 if certified.all() else 1e-9
                np.testing.assert_allclose(found, certified, rtol=tolerance, atol=zero)
                r_squared = float(re.search(r"R-Squared +(\S+)", text)[1])
                np.testing.assert_allclose(self.result["r_squared"], r_squared, rtol=1e-9)
