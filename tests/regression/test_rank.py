"""params.rcond."""

import numpy as np
import scipy.sparse
from fits import FLAGS, FitTest, with_ones


class Rank(FitTest):
    def low_rank(self, rows, cols, rank):
        return self.random.standard_normal((rows, rank)) @ self.random.standard_normal((rank, cols))

    def test_least_norm_as_lapack(self):
        for rows, cols, rank in (20000, 60, 41), (9, 9, 5), (5, 12, 5), (40, 900, 25), (7, 3, 0):
            for phase in 1, np.exp(1j * np.arange(cols)):
                with self.subTest(rows=rows, cols=cols, phase=np.ndim(phase)):
                    a, b = (
                        self.low_rank(rows, cols, rank) * phase,
                        self.random.standard_normal((rows, 2)),
                    )
                    x = self.fit(self.save(A=a, B=b), {"rcond": "auto"}, FLAGS)
                    self.assert_close(x, np.linalg.lstsq(a, b, None)[0], 1e-11)
                    self.assertEqual(self.result["rank"], rank)
                    self.assert_close(
                        self.result["residual_norm"] + 1, max(np.linalg.norm(b - a @ x, axis=0)) + 1
                    )

    def test_the_threshold_is_in_the_user_s_units(self):
        a, b = (
            self.random.standard_normal((300, 4)) * [1, 1e-2, 1e-5, 1e-9],
            self.random.standard_normal(300),
        )
        for rcond, rank, unit, precision in (
            (1e-7, 3, 1, "double"),
            (1e-3, 2, 1e-120, "double"),
            (1e-3, 2, 1e12, "single"),
        ):
            x = self.fit(self.save(A=a * unit, B=b), {"rcond": rcond}, precision=precision)
            self.assert_close(
                x * unit, np.linalg.lstsq(a, b, rcond)[0], 1e-9 if precision == "double" else 1e-4
            )
            self.assertEqual(self.result["rank"], rank)

    def test_far_units_in_any_shape(self):
        for rows, cols, targets in (4, 4, 1), (3, 9, 1), (5, 3, 7):
            a, b = self.low_rank(rows, cols, 2), self.random.standard_normal((rows, targets))
            x = self.fit(self.save(A=a * 1e120, B=b), {"rcond": 1e-10})
            self.assert_close(x * 1e120, np.linalg.lstsq(a, b, 1e-10)[0], 1e-11)

    def test_a_complex_triangle_that_ends_on_a_page(self):
        a, b = self.low_rank(7, 32, 4) * np.exp(1j * np.arange(32)), np.ones((7, 1))
        x = self.fit(self.save(A=a, B=b), {"rcond": 1e-10})
        self.assert_close(x, np.linalg.lstsq(a, b, 1e-10)[0], 1e-11)

    def test_statistics_use_the_pseudoinverse(self):
        a, b = scipy.sparse.csr_matrix(self.low_rank(50, 6, 4)), self.random.standard_normal(50)
        x = self.fit(self.save(A=a, B=b), {"rcond": 1e-10, "icpt": 1}, statistics=True)
        full = with_ones(a.toarray())
        errors = (
            np.linalg.norm(np.linalg.pinv(full, 1e-10), axis=1)
            * np.linalg.norm(b - full @ x)
            / 45**0.5
        )
        self.assert_close(self.statistics()[1][:, 1], errors)
        self.assertEqual(self.result["degrees_of_freedom"], 45)

    def test_a_sparse_matrix_loses_its_dependent_columns(self):
        levels = self.random.integers(0, [[70], [40]], (2, 3000))
        blocks = [np.eye(70)[levels[0]], np.eye(40)[levels[1]], np.zeros((3000, 1))]
        tall = np.hstack(blocks + [1e6 * blocks[0][:, :3] @ [[1], [2], [3]]])
        for a in tall, tall[:60]:
            b = self.random.standard_normal(len(a))
            params = {"rcond": "auto", "icpt": 1, "method": "sparse"}
            x = self.fit(self.save(A=scipy.sparse.csr_matrix(a), B=b), params, statistics=True)
            full = with_ones(a)
            best, _, rank, _ = np.linalg.lstsq(full / abs(full).max(0).clip(1), b, None)
            self.assert_close(full @ x, full / abs(full).max(0).clip(1) @ best)
            names, numbers = self.statistics()
            dropped = np.isin(names, self.result["dropped_columns"])
            self.assertEqual((self.result["rank"], np.sum(~dropped)), (rank, rank))
            self.assertLess(abs(x[dropped]).max(), 1e-14)
            self.assertTrue(np.isnan(numbers[dropped, 1]).all())

    def test_a_stopped_fit_resumes(self):
        sparse = scipy.sparse.random(900, 120, 0.03, "csr", random_state=1)
        tall = self.random.standard_normal((30000, 40))
        for a, params in [
            (tall, {}),
            (tall, {"rcond": 1e-9}),
            (tall.T, {"rcond": 1e-9}),
            (scipy.sparse.hstack([sparse, sparse[:, :3]]), {"rcond": 1e-9, "method": "sparse"}),
        ]:
            with self.subTest(shape=a.shape, **params):
                b, w = self.random.uniform(1, 2, (2, a.shape[0]))
                inputs, params = self.save(A=a, B=b, W=w), params | {"icpt": 1}
                self.fit(inputs, params, statistics=True)
                expected = self.statistics()[1]
                self.assertEqual(self.attempt("run", "job.yaml", fault="stop:2").returncode, 75)
                self.fit(inputs, params, statistics=True)
                np.testing.assert_allclose(self.statistics()[1], expected, rtol=1e-7, atol=1e-14)

    def test_without_it_the_columns_are_named(self):
        a, b, c, y = self.random.standard_normal((4, 30))
        inputs = {"A": {"path": self.table(a=a, b=b, c=c, total=a + c, y=y), "target": "y"}}
        self.assert_run_fails(
            inputs, "column 4 (total)", "columns 1 (a), 3 (c)", "params.rcond", status=4
        )
