"""LIBSVM, Matrix Market, i j v text, CSR as three files, and SciPy's .npz."""

import zipfile
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse
from common import FormatTest

CSR_KEYS = ("indptr=p.txt", "indices=i.txt", "values=v.txt")


def market(kind, body):
    return f"%%MatrixMarket matrix {kind}\n{body}"


class Sparse(FormatTest):
    def matrix(self, rows=40, cols=30, is_complex=False):
        values = self.random.normal(size=(rows, cols))
        if is_complex:
            values = values + 1j * self.random.normal(size=(rows, cols))
        values[self.random.random((rows, cols)) < 0.8] = 0
        values[-1, -1] = 1
        return scipy.sparse.csr_matrix(values)

    def test_libsvm(self):
        path = self.write("# a comment\n+1 qid:3 1:.5 4:2 # 9:9\n\n-1\r\n2\t3:1e1  2:7 \n")
        self.assert_same(self.read(path), [[0.5, 0, 0, 2], [0, 0, 0, 0], [0, 7, 10, 0]])
        self.assert_same(self.target(), [1, -1, 2])
        self.assertEqual(self.read(path, "cols=6").shape, (3, 6))
        self.assert_same(self.read(self.write("1:1 2:2\n2:3\n")), [[1, 2], [0, 3]])
        self.assert_fails(["run", self.spec("multilogreg", {"X": "data.txt"})], "inputs.Y")
        self.assertEqual(self.inspect(self.write("ham 1:1\nspam 2:1\n"))["classes"], 2)

    def test_libsvm_index_base(self):
        self.assert_same(self.read(self.write("1 1:1\n2 0:2\n")), [[0, 1], [2, 0]])
        self.assert_same(self.read(self.write("1 1:1\n2 1:2\n"), "index_base=0"), [[0, 1], [0, 2]])
        late = self.write("1 1:1\n" * 1000 + "2 0:2\n")
        self.assert_refused(late, ":1001: feature index 0, but earlier lines", "index_base")
        self.assertEqual(self.read(late, "index_base=0").shape, (1001, 2))

    def test_libsvm_rows_longer_than_a_batch(self):
        line = "1 " + " ".join(f"{i + 1}:{i % 7}" for i in range(150_000)) + "\n"
        self.assert_same(self.read(self.write(line * 2)), [np.arange(150_000) % 7] * 2)

    def test_bad_libsvm(self):
        for line, phrase in [
            ("1 2:nan", "must be finite"),
            ("1 2:", "'2:' is not index:value"),
            ("1 2", "'2' is not index:value"),
            ("1 2:1 2:1", "comes twice"),
            ("1,2 3:1", "several labels"),
            ("nan 3:1", "not a finite number"),
            ("3:1", "not with a label"),
            ("1 3000000000:1", "past the limit"),
        ]:
            with self.subTest(line):
                self.assert_refused(self.write(f"1 1:1\n{line}\n"), "data.txt:2: ", phrase)

    def test_matrix_market_of_each_symmetry(self):
        for is_complex in False, True:
            part = self.matrix(30, 30, is_complex)
            kinds = {"general": part, "symmetric": part + part.T, "skew-symmetric": part - part.T}
            if is_complex:
                kinds["hermitian"] = part + part.T.conj()
            for symmetry, matrix in kinds.items():
                dense_skew = is_complex and symmetry == "skew-symmetric"  # SciPy adds a diagonal
                for form in [matrix] if dense_skew else [matrix, matrix.toarray()]:
                    with self.subTest(symmetry, is_complex=is_complex, form=type(form)):
                        scipy.io.mmwrite("m.mtx", form, symmetry=symmetry, precision=17)
                        self.assert_same(self.read("m.mtx"), matrix)

    def test_repeats_are_summed_across_sorted_runs(self):
        count = 700_000
        rows, cols = self.random.integers(0, 3000, (2, count))
        lines = np.char.add(np.char.add((rows + 1).astype("S4"), b" "), (cols + 1).astype("S4"))
        head = market("coordinate pattern general", f"3000 3000 {count}\n")
        self.write(head.encode() + b"\n".join(lines.tolist()))
        self.matfit("convert", "data.txt", "m.npz", "--cpus", "3")
        actual = scipy.sparse.load_npz("m.npz")
        self.assertTrue(actual.has_canonical_format)
        self.assertEqual((actual != scipy.sparse.csr_matrix((np.ones(count), (rows, cols)))).nnz, 0)

    def test_bad_matrix_market(self):
        general = "coordinate real general"
        for kind, body, phrase in [
            (general, "2 2 2\n1 1 1\n", "truncated: it has 1 entries"),
            (general, "2 2 1\n1 1 1\n2 2 1\n", "has 2 entries, but its size line calls for 1"),
            (general, "2 2 1\n1 3 1\n", ":3: entry (1, 3) is outside the 2 x 2"),
            (general, "2 2 1\n0 1 1\n", ":3: index 0"),
            (general, "2 2 1\n1.5 1 1\n", ":3: '1.5' is not an index"),
            (general, "2 2 1\n1 1\n", ":3: a value is missing"),
            (general, "2 2 1\n1 1 1 1\n", ":3: '1' follows"),
            (general, "2 2 1\n1 1 1,5\n", ":3: '1,5' is not a finite number"),
            (general, "1 1 2\n1 1 1e308\n1 1 1e308\n", "sum is not finite"),
            (general, "% only a comment\n", "ends before its size line"),
            (general, "99999999999 2 0\n", "the limits are"),
            ("coordinate real symmetric", "2 2 2\n1 2 1\n2 1 1\n", "both sides of the diagonal"),
            ("coordinate real symmetric", "2 3 0\n", ":2: a matrix with symmetry is square"),
            ("coordinate real skew-symmetric", "2 2 1\n1 1 1\n", ":3: a skew-symmetric"),
            ("coordinate real", "2 2 0\n", ":1: the Matrix Market banner"),
            ("array real general", "2 2\n1 2\n3 4 5\n", "has 5 entries"),
            ("array real symmetric", "2 2\n1\n2\n", "truncated"),
        ]:
            with self.subTest(phrase):
                self.assert_refused(self.write(market(kind, body)), "data.txt", phrase)

    def test_systemds_text_in_parts(self):
        Path("X").mkdir()
        self.write("2 3 5.0\n1 1 1.0\n", "X/0-m-00000")
        self.write("3 1 -2.5E0\n", "X/0-m-00001")
        self.write('{"rows": 4, "cols": 3, "nnz": 3, "format": "text"}', "X.mtd")
        self.assert_same(self.read("X"), [[1, 0, 0], [0, 0, 5], [-2.5, 0, 0], [0, 0, 0]])
        Path("X/0-m-00001").unlink()
        self.assert_refused("X", "has 2 entries, but its .mtd file says 3")
        self.write('{"format": "binary"}', "X.mtd")
        self.assert_refused("X", "format 'binary'")

    def test_triplets_without_a_sidecar(self):
        np.savetxt("t.ijv", [[1, 2, 0.5], [2, 1, 3]])
        self.assert_same(self.read("t.ijv"), [[0, 0.5], [3, 0]])
        path = self.write("i,j,v\n0,1,.5\n")
        keys = "format=ijv", "index_base=0", "header=true", "rows=2"
        self.assert_same(self.read(path, *keys), [[0, 0.5], [0, 0]])

    def test_csr_as_three_files(self):
        matrix = self.matrix()
        np.savetxt("v.txt", matrix.data, header="values", comments="")
        for base in 0, 1:
            np.savetxt("p.txt", matrix.indptr + base, fmt="%d")
            np.savetxt("i.txt", matrix.indices + base)
            self.assert_same(self.read(None, *CSR_KEYS), matrix)
        for name, text in {
            "p.txt": "0\n3\n3\n",
            "i.txt": "1\n0\n1\n",
            "v.txt": "1\n2\n4\n",
        }.items():
            self.write(text, name)
        self.assert_same(self.read(None, *CSR_KEYS), [[2, 5], [0, 0]])
        self.write("0\n3\n2\n", "p.txt")
        self.assert_fails(["inspect", *CSR_KEYS], "p.txt: value 3 is 2")
        self.write("1\n0\n", "i.txt")
        self.assert_fails(["inspect", *CSR_KEYS], "i.txt: has 2 values")

    def test_npz_in_each_layout(self):
        for is_complex in False, True:
            matrix = self.matrix(is_complex=is_complex)
            for form in (
                matrix,
                matrix.tocsc(),
                matrix.tocoo(),
                matrix.todia(),
                matrix.tobsr((2, 3)),
            ):
                with self.subTest(form.format, is_complex=is_complex):
                    scipy.sparse.save_npz("m.npz", form, compressed=is_complex)
                    self.assert_same(self.read("m.npz"), matrix)

    def test_sparse_output_round_trips(self):
        matrix = self.matrix(is_complex=True)
        scipy.sparse.save_npz("m.npz", matrix)
        for name, load in ("out.npz", scipy.sparse.load_npz), ("out.mtx", scipy.io.mmread):
            self.matfit("convert", "m.npz", name)
            self.assert_same(load(name).toarray(), matrix)
            self.assert_same(self.read(name), matrix)
        with zipfile.ZipFile("out.npz") as archive:
            self.assertIsNone(archive.testzip())
        self.assert_fails(["convert", "m.npz", "out.npz"], "--force")

    def test_bad_npz(self):
        matrix = self.matrix()
        matrix.indices[3] = 30
        scipy.sparse.save_npz("m.npz", matrix)
        self.assert_refused("m.npz", "array indices: value 4 is 30")
        self.assert_refused(self.write(Path("m.npz").read_bytes()[:-30]), "truncated")

    def test_arrays_with_several_values_on_a_line_or_a_skew_diagonal(self):
        banner = "%%MatrixMarket matrix array real "
        self.assert_same(
            self.read(self.write(banner + "general\n2 2\n1 2 3\n4\n")), [[1, 3], [2, 4]]
        )
        skew = banner + "skew-symmetric\n3 3\n"
        for values in "1 2 3", "0 1 2\n0 3\n0":
            self.assert_same(
                self.read(self.write(skew + values)), [[0, -1, -2], [1, 0, -3], [2, 3, 0]]
            )
        self.assert_refused(self.write(skew + "0 1 2 9 3 0"), "not zero in column 2")
