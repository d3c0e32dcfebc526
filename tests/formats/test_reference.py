"""Every public reference file is read as another reader reads it, or refused for its reason."""

import io
import os
import warnings
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse
from common import FormatTest
from sklearn.datasets import load_svmlight_file

DATA = Path(os.environ.get("MATFIT_REFERENCE_DATA", ""))
REFUSED = {
    "skew_fp64.mtx": "skew_fp64.mtx:4: 'inf' is not a finite number",
    "nans_inf.npy": "row 1, column 1 is NaN or Inf",
    "float64_2x3x4_corder.npy": "has 3 dimensions",
}


def market(path):
    """SciPy is stricter about blank lines, comments and the banner than these files are."""
    banner, *lines = (line.strip() for line in path.read_text().splitlines())
    kept = ["%%" + banner.lstrip("%")] + [line for line in lines if line[:1] not in ("", "%")]
    return scipy.io.mmread(
        io.BytesIO("\n".join(kept).lower().replace("matrixmarket", "MatrixMarket").encode())
    )


class Reference(FormatTest):
    def check_market(self, path):
        expected = market(path)
        if scipy.sparse.issparse(expected):
            self.matfit("convert", path, "read.npz", "--force")
            actual = scipy.sparse.load_npz("read.npz")
            self.assertEqual((actual != expected.tocsr()).nnz, 0)
        else:
            self.assert_same(self.read(path), expected)
        general = path.with_name(path.stem + "_general.mtx")
        if general.exists():
            self.assert_same(self.read(path), self.read(general))

    def check_iris(self, path):
        self.assert_same(
            self.read(path), np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(5))
        )
        self.assert_same(self.target(), np.repeat([1, 2, 3], 50))
        self.assertEqual(Path("read.classes.txt").read_text(), "setosa\nversicolor\nvirginica\n")

    def check(self, path):
        if path.name in REFUSED:
            self.assert_refused(path, REFUSED[path.name])
        elif path.suffix == ".mtx":
            self.check_market(path)
        elif path.suffix == ".npy":
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                self.assert_same(self.read(path), np.load(path))
        elif path.suffix == ".dat":
            self.assert_same(self.read(path), np.loadtxt(path, skiprows=60))
            self.assert_same(self.read(path, "column=y"), np.loadtxt(path, skiprows=60)[:, 0])
        elif path.name == "iris.csv":
            self.check_iris(path)
        elif path.suffix == ".tsv":
            self.read(path, "target=PID")
            self.assert_same(self.target(), np.loadtxt(path, skiprows=1)[:, 5])
            self.assert_same(self.read(path), np.loadtxt(path, skiprows=1))
        elif path.suffix == ".csv":
            has_header = path.read_text()[0].isalpha()
            self.assert_same(
                self.read(path), np.loadtxt(path, delimiter=",", skiprows=int(has_header))
            )
        else:
            features, labels = load_svmlight_file(str(path))
            self.assert_same(self.read(path), features)
            self.assert_same(self.target(), labels)

    def test_every_file(self):
        paths = [
            path
            for path in sorted(DATA.glob("*/*"))
            if path.parent.name != "licenses" and path.suffix != ".mtd"
        ]
        self.assertGreater(len(paths), 80)
        for path in paths:
            with self.subTest(path.name):
                self.check(path)
