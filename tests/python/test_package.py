"""contrib/python, against NumPy. It runs in the current folder, with the package importable."""

import gc
import os
import tempfile
import unittest
import warnings
from pathlib import Path
from unittest import mock

import matfit
import numpy as np
import pandas as pd
import scipy.sparse as sparse
from numpy.testing import assert_allclose
from scipy.sparse.linalg import svds

RANDOM = np.random.default_rng(5)


def random(*shape, dtype=float):
    values = RANDOM.uniform(-1, 1, shape)
    return values + 1j * RANDOM.uniform(-1, 1, shape) if dtype is complex else values


def assert_close(x, expected, tolerance=1e-11):
    assert x.shape == expected.shape, (x.shape, expected.shape)
    assert_allclose(x, expected, 0, tolerance * np.abs(expected).max())


class Case(unittest.TestCase):
    def setUp(self):
        warnings.simplefilter("error", matfit.MatfitWarning)

    def tearDown(self):
        gc.collect()
        self.assertEqual(list(Path(tempfile.gettempdir()).glob("matfit-*")), [])


class Solve(Case):
    def test_every_kind_of_input(self):
        a, b = random(6, 6) + 4 * np.eye(6), random(6)
        path = Path("100%a é😀.csv")
        np.savetxt(path, a, delimiter=",")
        frames = pd.DataFrame(a), pd.DataFrame(a).astype("Float64")
        arrays = a, a.tolist(), np.asfortranarray(a), sparse.csc_matrix(a), sparse.lil_matrix(a)
        for matrix in *arrays, *frames, path, str(path):
            assert_close(matfit.solve(matrix, pd.Series(b), mem="200M"), np.linalg.solve(a, b))
        many = random(6, 3, dtype=complex)
        assert_close(matfit.solve(a, many, mem=200 << 20), np.linalg.solve(a, many))
        self.assertEqual(matfit.solve(a, b, precision="single").dtype, "float32")

    def test_failures_are_exceptions_with_the_message(self):
        with self.assertRaisesRegex(np.linalg.LinAlgError, "^A is singular") as caught:
            matfit.solve(np.ones((3, 3)), np.ones(3))
        self.assertEqual(caught.exception.report["exit_code"], 4)
        with self.assertRaisesRegex(matfit.NoFitError, "at least"):
            matfit.solve(np.eye(3), np.ones(3), mem="1M")
        with self.assertRaisesRegex(matfit.InputError, "absent.npy: cannot open"):
            matfit.solve("absent.npy", np.ones(3))
        with self.assertRaisesRegex(matfit.InputError, "^--mem: 'lots' is not a size"):
            matfit.solve(np.eye(3), np.ones(3), mem="lots")
        with self.assertRaisesRegex(TypeError, "memory"):
            matfit.solve(np.eye(3), np.ones(3), memory="1G")
        with self.assertRaisesRegex(ValueError, "masked"):
            matfit.solve(np.eye(2), np.ma.masked_equal([1, 2], 2))
        with self.assertWarnsRegex(matfit.MatfitWarning, "ill-conditioned") as heard:
            matfit.solve([[1, 1], [1, 1 + 1e-10]], [1, 2])
        self.assertEqual(heard.filename, __file__)

    def test_a_plan_holds_its_run(self):
        a = random(700, 700)
        planned = matfit.plan("lu", a, a[0], cpus=1)
        by_shape = matfit.plan("lu", shape=a.shape, cpus=1)
        self.assertEqual(planned["min_mem_bytes"], by_shape["min_mem_bytes"])
        spec = {"job": "lu", "inputs": {"A": a, "B": a[0]}}
        result = matfit.run(spec, mem=planned["min_mem_bytes"], cpus=1)
        self.assertLessEqual(result.report["measured"]["mem_peak_bytes"], planned["min_mem_bytes"])
        assert_close(result.load(), np.linalg.solve(a, a[0]), 1e-9)
        self.assertIn("Memory", result.review())

    def test_a_spec_in_a_file_is_varied(self):
        Path("job.yaml").write_text(
            "job: multilogreg\ninputs: {X: {generate: classes, rows: 99, cols: 4, classes: 3}}\n"
        )
        self.assertEqual(matfit.plan("job.yaml", set={"inputs.X.rows": 50})["rows"], 50)
        result = matfit.run("job.yaml", set={"params.icpt": 1, "params.reg": 1}, output="50%j")
        self.assertEqual(result.folder, Path("50%j").absolute())
        self.assertEqual(result.load("coefficients").shape, (5, 2))


class Factors(Case):
    def check(self, a, matrix, tolerance=1e-11, **keys):
        inverse = np.linalg.pinv(a)
        with matfit.factorize(matrix, cpus=1, **keys) as factors:
            b, c = random(a.shape[0], 2, dtype=complex), random(a.shape[1], dtype=complex)
            assert_close(factors @ b, inverse @ b, tolerance)
            assert_close(factors.H @ c, inverse.conj().T @ c, tolerance)
            assert_close(factors.solve(b[:, 0].real), inverse @ b[:, 0].real, tolerance)

    def test_solves_and_adjoint_solves(self):
        for job, rows, cols in ("lu", 70, 70), ("qr", 70, 70), (None, 90, 40), (None, 40, 90):
            a = random(rows, cols, dtype=complex) * (random(rows, cols) > 0.7)
            a += np.eye(rows, cols)[::-1]
            self.check(a, a, job=job)
            self.check(a, sparse.csr_matrix(a), job=job, set={"params.method": "sparse"})
        self.check(a.real, a.real, 1e-5, precision="single")

    def test_the_adjoint_of_a_symmetric_matrix(self):
        half = random(70, 70, dtype=complex) * (random(70, 70) > 0.8)
        hermitian = half + half.conj().T
        for a in hermitian + 30 * np.eye(70), hermitian, half + half.T, hermitian.real:
            self.check(a, a, 1e-9)
            self.check(a, sparse.csr_matrix(a), 1e-9, set={"params.method": "sparse"})

    def test_the_adjoint_of_a_scaled_matrix(self):
        a, rows, cols = random(30, 30), 1e40 ** random(30), 1e40 ** random(30)
        np.save("scaled.npy", rows[:, None] * a * cols)
        with matfit.factorize("scaled.npy") as factors:
            x = factors.solve(cols, adjoint=True)
            self.assertEqual(factors.result["factorization"], "lu")
        assert_close(x * rows, np.linalg.solve(a.T, np.ones(30)))

    def test_the_adjoint_without_a_copy_of_the_matrix(self):
        a = random(1100, 1100)
        matfit.factorize(a, output="alone", cpus=1).close()
        self.assertFalse(Path("alone/factors/matrix").exists())
        with self.assertRaises(matfit.NoFitError) as caught:
            matfit.Factors("alone", cpus=1, mem="1M") @ a[0]
        least = str(caught.exception).split()[-1]
        with matfit.Factors("alone", cpus=1, mem=least) as factors:
            assert_close(factors.H @ a[0], np.eye(1100)[0], 1e-9)
            status = Path(f"/proc/{factors._server.process.pid}/status").read_text()
        self.assertLess(int(status.split("VmHWM:")[1].split()[0]), 1024 * float(least[:-1]))

    def test_the_adjoint_on_a_card(self):
        card = {"MATFIT_GPU_MODULE": "test/backend-stand-in.so", "MATFIT_LOGICAL_GPUS": "1"}
        a = random(150, 150, dtype=complex)
        with mock.patch.dict(os.environ, card):
            self.check(a, a, device="gpu")

    def test_scipy_finds_the_least_singular_value(self):
        a = random(40, 40)
        largest = svds(matfit.factorize(a), 1, return_singular_vectors=False)
        assert_allclose(1 / largest, np.linalg.svd(a)[1][-1])

    def test_it_serves_again_after_a_failure(self):
        with matfit.factorize(2 * np.eye(3), precision="single") as factors:
            with self.assertRaisesRegex(matfit.InputError, "entry 2: not a finite"):
                factors @ np.array([1, np.nan, 1], "f4")
            assert_allclose(factors @ np.full(3, 1e-60), 5e-61, 1e-6)
        with self.assertRaisesRegex(matfit.InputError, "absent"):
            matfit.Factors("absent")


def ordinary_fit(design, y, weights):
    root = np.sqrt(weights)
    q, r = np.linalg.qr(design * root[:, None])
    x = np.linalg.solve(r, q.T @ (y * root))
    variance = weights @ (y - design @ x) ** 2 / (len(y) - len(x))
    return x, np.sqrt(variance * (np.linalg.inv(r) ** 2).sum(1))


class Regression(Case):
    def setUp(self):
        super().setUp()
        self.frame = pd.DataFrame(
            {
                "-area": random(60).astype("f4"),
                "town": RANDOM.choice(["Bern", "NA", 'Zug, "old"'], 60),
                2: random(60),
                "rent": random(60),
                "w": random(60) + 2,
            }
        )

    def test_a_frame_gives_named_estimates_with_standard_errors(self):
        frame = self.frame.copy()
        frame.loc[3, "town"], frame.loc[5, 2] = None, np.nan
        fit = matfit.lstsq(frame, target="rent", weights="w", missing="drop", icpt=True)
        kept = frame.dropna()
        levels = pd.get_dummies(kept.town).values[:, 1:]
        design = np.column_stack([kept["-area"], levels, kept[2], np.ones(58)])
        x, errors = ordinary_fit(design, kept.rent.values, kept.w.values)
        self.assertEqual(fit.names, ["-area", "town=NA", 'town=Zug, "old"', "2", "intercept"])
        assert_close(fit.x, x)
        assert_close(fit.to_frame().std_error.values, errors)
        assert_close(fit.predict(kept[["w", 2, "town", "-area"]]), design @ x)
        self.assertRegex(str(fit), r"(?s)std_error.*\ntown=NA .*r_squared")

    def test_a_series_keeps_its_name_and_its_levels(self):
        fit = matfit.lstsq(self.frame[2], self.frame[["rent", "w"]])
        self.assertEqual((fit.names, fit.targets), (["2"], ["rent", "w"]))
        codes = pd.Series(["01", "1", "N/A"] * 20, name="code")
        with self.assertWarnsRegex(matfit.MatfitWarning, "'01' and '1' look alike"):
            fit = matfit.lstsq(codes.to_frame().assign(y=np.arange(60)), target="y", icpt=True)
        self.assertEqual(fit.names, ["code=1", "code=N/A", "intercept"])

    def test_categories_keep_their_order(self):
        size = pd.Categorical(["low", "mid", "high"] * 20, ["unused", "mid", "low", "high"])
        frame = self.frame[["rent"]].assign(size=size, band=pd.cut(np.arange(60), [-1, 5, 10, 60]))
        fit = matfit.lstsq(frame, target="rent", icpt=True)
        self.assertEqual(fit.names[:-1], ["size=low", "size=high", "band=(5, 10]", "band=(10, 60]"])
        fit = matfit.lstsq(frame, target="rent", ignore="band", levels={"size": "high"})
        self.assertEqual(fit.names, ["size=high", "size=mid", "size=low"])
        assert_close(fit.x, frame.groupby("size").rent.mean()[["high", "mid", "low"]].values)

    def test_a_file_with_several_targets(self):
        self.frame.to_csv("rents.csv", index=False, quoting=2)
        fit = matfit.lstsq("rents.csv", target=["rent", "w"], columns="-area", icpt=True)
        design = np.column_stack([self.frame["-area"], np.ones(60)])
        x, errors = ordinary_fit(design, self.frame.w.values, np.ones(60))
        assert_close(fit.std_error[:, 1], errors, 1e-6)
        assert_allclose(fit.to_frame().estimate["w", "intercept"], x[1], 1e-6)

    def test_a_large_frame_keeps_its_names(self):
        frame = pd.DataFrame(random(30000, 4), columns=["a", "y", "b", "id"])
        fit = matfit.lstsq(frame, target="y", ignore="id", icpt=True)
        design = np.column_stack([frame.a, frame.b, np.ones(30000)])
        x, errors = ordinary_fit(design, frame.y.values, np.ones(30000))
        self.assertEqual(fit.names, ["a", "b", "intercept"])
        assert_close(fit.std_error, errors)
        assert_close(fit.predict(frame[["b", "a"]][:5]), design[:5] @ x)
        frame[["b", "id", "a"]][:5].to_csv("new.csv", index=False)
        assert_close(fit.predict("new.csv"), design[:5] @ x)
        assert_close(fit.predict(design[:5, :2]), design[:5] @ x)
        with self.assertRaisesRegex(matfit.SingularError, r"4 \(sum\).* 1 \(a\), 2 \(b\)"):
            matfit.lstsq(frame.assign(sum=frame.a + frame.b), target="y")
        with self.assertRaisesRegex(matfit.InputError, r"column 2 \(b\) is NaN"):
            matfit.lstsq(frame.assign(b=np.nan), target="y")
        with self.assertRaisesRegex(ValueError, "different indexes"):
            matfit.lstsq(frame, frame.y[::-1])

    def test_arrays_as_numpy_takes_them(self):
        for a in random(9, 4), random(4, 9), random(5, 5), random(9, 4, dtype=complex):
            b = random(len(a))
            expected = np.linalg.lstsq(a, b, rcond=None)[0]
            assert_close(np.asarray(matfit.lstsq(a, b)), expected)
            assert_close(matfit.lstsq(sparse.coo_matrix(a), b).x, expected)
        a, b, w = random(9, 3), random(9), random(9) + 2
        fit = matfit.lstsq(a, b, weights=w, reg=0.5)
        assert_close(fit.x, np.linalg.solve(a.T * w @ a + 0.5 * np.eye(3), a.T * w @ b))
        assert_close(fit.predict(a), a @ fit.x)
        a[:, 2] = a[:, 0]
        with self.assertRaisesRegex(matfit.SingularError, "rcond"):
            matfit.lstsq(a, b)
        fit = matfit.lstsq(a, b, rcond="auto")
        assert_close(fit.x, np.linalg.lstsq(a, b, rcond=None)[0])
        self.assertEqual(fit.rank, 2)


if __name__ == "__main__":
    unittest.main()
