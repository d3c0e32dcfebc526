"""The views of a regression on a card. regression.sh runs these."""

import numpy as np
import scipy.sparse
from fits import FLAGS, FitTest, dummies, reference, with_ones


class Card(FitTest):
    def fit_on_card(self, inputs, params, **keys):
        x = self.fit(inputs, params, FLAGS, **keys)
        self.assertGreater(self.report["plan"]["gpus"], 0)
        return x

    def check_weighted_targets(self, a, path, **params):
        full = with_ones(a.toarray() if scipy.sparse.issparse(a) else a)
        b = 0.01 * full @ (1 / full.std(0).clip(1e-3)) + self.random.normal(size=(2, len(full)))
        w = self.random.uniform(0, 3, len(full)) * (np.arange(len(full)) % 50 > 0)
        inputs = self.save(A=a, B=b.T, W=w)
        x = self.fit_on_card(inputs, params | {"icpt": 1}, statistics=True, residuals=True)
        self.assertIn(path, self.report["plan"]["method"])
        expected = np.r_[reference(full, b[0], w), reference(full, b[1], w)]
        np.testing.assert_allclose(self.statistics()[1][:, 1], expected[:, 1], rtol=1e-9)
        self.assert_close(self.statistics()[1][:, 2], expected[:, 2])
        self.assert_close(np.load("results/residuals.npy"), b.T - full @ x)
        total = w @ (b.T - np.average(b, 1, w)) ** 2
        self.assert_close(self.result["r_squared"], 1 - w @ (b.T - full @ x) ** 2 / total)

    def test_streamed(self):
        a = self.random.normal(size=(200000, 15)) * np.logspace(-3, 3, 15)
        self.check_weighted_targets(a, "streaming")
        self.check_weighted_targets(np.asfortranarray(a), "streaming")

    def test_panels(self):
        self.check_weighted_targets(self.random.normal(size=(1000, 200)), "QR")

    def test_sparse(self):
        a = scipy.sparse.random(3000, 700, 0.03, "csr", random_state=1)
        self.check_weighted_targets(a, "multifrontal", method="sparse")

    def test_ridge(self):
        for rows, cols in (100000, 20), (300, 500):
            a, (b, w) = self.random.normal(size=(rows, cols)), self.random.uniform(1, 3, (2, rows))
            x = self.fit_on_card(self.save(A=a, B=b, W=w), {"icpt": 1, "reg": 2.5})
            stacked = np.r_[with_ones(a) * w[:, None] ** 0.5, 2.5**0.5 * np.eye(cols, cols + 1)]
            self.assert_close(x, np.linalg.lstsq(stacked, np.r_[b * w**0.5, [0] * cols], None)[0])

    def test_table(self):
        x, w = self.random.uniform(1, 2, (2, 100000))
        group = self.random.integers(0, 20, len(x))
        y = 0.1 * x + 0.003 * group + self.random.normal(size=len(x))
        path = self.table(x=x, g=group, w=w, y=y)
        table = {"path": path, "target": "y", "weights": "w", "categorical": "g"}
        self.fit_on_card({"A": table}, {"icpt": 1}, statistics=True)
        self.assert_statistics(reference(with_ones(np.c_[x, dummies(group)]), y, w))

    def test_least_norm(self):
        for rows, cols, rank in (100000, 30, 22), (200, 900, 60):
            a = self.random.normal(size=(rows, rank)) @ self.random.normal(size=(rank, cols))
            b = self.random.normal(size=(rows, 2))
            x = self.fit_on_card(self.save(A=a, B=b), {"icpt": 1, "rcond": 1e-10})
            self.assertEqual(self.result["rank"], rank + 1)
            self.assert_close(x, np.linalg.lstsq(with_ones(a), b, 1e-10)[0])

    def test_single(self):
        a = self.random.normal(size=(200000, 15)).astype("f4")
        b, w = a.sum(1) + self.random.uniform(1, 3, len(a)), self.random.uniform(1, 3, len(a))
        x = self.fit_on_card(self.save(A=a, B=b, W=w), {"icpt": 1}, precision="single")
        self.assert_close(x, reference(with_ones(a), b, w)[:, 0], 1e-4)
