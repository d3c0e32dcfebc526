""".npy, dense .npz and raw binary."""

import gzip
import zipfile
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse
from common import FormatTest


class Binary(FormatTest):
    def test_npy_of_any_dtype_order_and_version(self):
        codes = "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 g c8 c16 G".split()
        for number, code in enumerate(codes * 2):
            dtype = np.dtype(code).newbyteorder("<>"[number // len(codes)])
            values = self.random.integers(0 if dtype.kind == "u" else -400, 400, (2, 5, 7)) / 4
            matrix = (values[0] + 1j * values[1] if dtype.kind == "c" else values[0]).astype(dtype)
            with self.subTest(dtype.str), open("m.npy", "wb") as file:
                ordered = np.asarray(matrix, order="CF"[number // 3 % 2])
                np.lib.format.write_array(file, ordered, version=(1 + number % 3, 0))
                file.flush()
                self.assert_same(self.read("m.npy"), matrix)

    def test_bad_npy(self):
        np.save("m.npy", np.ones((3, 4)))
        whole = Path("m.npy").read_bytes()
        self.assert_refused(self.write(whole[:-1], "m.npy"), "truncated")
        self.assert_refused(self.write(whole * 2, "m.npy"), "several saved")
        self.assert_refused(self.write(gzip.compress(whole)), "decompress it")
        for matrix, phrase in [
            (np.array([[1, 2, 3], [4, 5, np.inf]]), "row 2, column 3 is NaN or Inf"),
            (np.array([["a", "b"]]), "not numeric"),
            (np.zeros(2, "f8,f8"), "records"),
            (np.zeros((0, 3)), "is empty"),
        ]:
            np.save("m.npy", matrix)
            self.assert_refused("m.npy", phrase)

    def test_columns_of_an_array(self):
        matrix = self.random.normal(size=(6, 5))
        np.save("m.npy", matrix)
        self.assert_same(self.read("m.npy", "target=last", "ignore=2"), matrix[:, [0, 2, 3]])
        self.assert_same(self.target(), matrix[:, 4])

    def test_dense_npz(self):
        matrix = self.random.normal(size=(600, 500))
        for save in np.savez, np.savez_compressed:
            save("one.npz", matrix.T)
            self.assert_same(self.read("one.npz"), matrix.T)
            save("two.npz", A=matrix[:3], b=matrix[0])
            self.assert_same(self.read("two.npz", "dataset=b"), matrix[0])
            self.assert_refused("two.npz", "dataset to one of its arrays: A, b")
        damaged = bytearray(Path("one.npz").read_bytes())
        damaged[100_000] ^= 1
        self.assert_refused(self.write(damaged), "data.txt")
        with zipfile.ZipFile("book.xlsx", "w") as archive:
            archive.writestr("xl/workbook.xml", "")
        self.assert_refused("book.xlsx", "save a spreadsheet as CSV")

    def test_raw(self):
        matrix = self.random.normal(size=(6, 5)).astype(">f4")
        path = self.write(b"abc" + matrix.tobytes("F"), "m.bin")
        keys = ["rows=6", "cols=5", "dtype=>f4", "order=F"]
        self.assert_same(self.read(path, *keys, "offset=3"), matrix)
        self.assert_refused(path, "has 123 bytes, but 6 x 5 float32 takes 120", keys=keys)
        self.assert_refused(path, "needs a declared shape")
        self.assert_refused(self.write(bytes(80)), "format: raw")

    def test_parts_in_a_folder_or_a_list(self):
        matrix = self.random.integers(0, 99, (30, 4)) * 1.0
        parts = [matrix[:7].astype("f4"), matrix[7:7], np.asfortranarray(matrix[7:])]
        Path("npy").mkdir(), Path("raw").mkdir()
        for number, part in zip((2, 9, 10), parts):
            np.save(f"npy/{number}.npy", part)
            part.astype("f8").tofile(f"raw/{number}.bin")
        self.assert_same(self.read("npy"), matrix)
        self.assert_same(self.read("raw", "rows=30", "cols=4"), matrix)
        self.assert_refused("raw", "30 rows in all", keys=["rows=31", "cols=4"])
        np.save("b.npy", np.r_[matrix[7:], matrix[:7]] @ [1, 2, 3, 4])
        self.matfit("run", self.spec("qr", {"A": ["npy/10.npy", "npy/2.npy"], "B": "b.npy"}))
        np.testing.assert_allclose(np.load("results/solution.npy"), [1, 2, 3, 4], rtol=1e-12)
        np.save("npy/11.npy", matrix[:, :3])
        self.assert_refused("npy", "11.npy: has 3 columns, but")

    def test_one_fortran_record(self):
        matrix = self.random.normal(size=(3, 2))
        keys = ["rows=3", "cols=2", "order=F"]
        for mark, dtype in ("<u4", "<f8"), ("<u8", "<f8"), (">u4", ">f8"):
            length = np.array(48, mark).tobytes()
            path = self.write(length + matrix.astype(dtype).tobytes("F") + length, "m.bin")
            for offset in 0, len(length):
                self.assert_same(
                    self.read(path, *keys, f"dtype={dtype}", f"offset={offset}"), matrix
                )
        self.assert_refused(path, "other byte order", keys=keys)
        self.assert_refused(path, "set input.order", keys=[*keys[:2], "dtype=>f8"])

    def test_labels_as_strings(self):
        for dtype in "<U4", ">U4":
            np.savez_compressed("y.npz", np.array(["\u732b", "caf\xe9", "\U0001f600"], dtype))
            self.assert_same(self.read("y.npz"), [2, 1, 3])
            self.assertEqual(Path("read.classes.txt").read_text(), "caf\xe9\n\u732b\n\U0001f600\n")
        np.save("y.npy", np.array([b"True", b"False", b"10"]))
        self.assert_same(self.read("y.npy"), [1, 0, 10])
        self.assert_fails(["run", self.spec("lu", {"A": "y.npy"})], "holds strings")
        np.save("y.npy", np.array(["a", ""]))
        self.assert_fails(
            ["run", self.spec("multilogreg", {"X": self.write("1\n2\n"), "Y": "y.npy"})], "row 2"
        )
        np.save("y.npy", np.array(["a"], object))
        self.assert_refused("y.npy", "astype(str)")

    def test_sparse_vectors(self):
        for arrays in [
            {"format": "coo", "coords": [[0, 2]]},
            {"format": "coo", "row": [0, 0], "col": [0, 2]},
            {"format": "csr", "indptr": [0, 2], "indices": [0, 2]},
        ]:
            np.savez("v.npz", shape=[4], data=[5.0, 6], **arrays)
            self.assert_same(self.read("v.npz"), [[5], [0], [6], [0]])

    def test_matlab_level_5(self):
        dense = self.random.normal(size=(400, 190)) * (self.random.random((400, 190)) < 0.3)
        small = [np.uint8([[7, 9]]), np.int16([[1, -2], [3, 4]]), np.float32([[1.5], [2]])]
        sparse = map(scipy.sparse.csc_matrix, [dense, dense * (1 - 2j), dense > 0, dense * 0])
        for matrix in dense, dense * (1 - 2j), dense > 0, *small, *sparse:
            for compressed in False, True:
                others = {"note": "x", "s": {"a": 1}, "cube": np.ones((2, 2, 2))}
                scipy.io.savemat("m.mat", {**others, "K": matrix}, do_compression=compressed)
                self.assert_same(self.read("m.mat", "format=mat"), matrix)
        scipy.io.savemat("m.mat", {"A": np.diag([2.0, 4]), "b": [2.0, 8]}, do_compression=True)
        self.assert_refused("m.mat", "one of its matrices: A, b")
        inputs = {key: {"path": "m.mat", "dataset": name} for key, name in ("AA", "Bb")}
        self.matfit("run", self.spec("lu", inputs))
        self.assert_same(np.load("results/solution.npy"), [1, 2])
        whole = Path("m.mat").read_bytes()
        self.assert_refused(self.write(whole[:-3]), "truncated", keys=["dataset=b"])
        self.assert_refused(self.write(whole[:-4] + bytes(4)), "data check", keys=["dataset=b"])

    def test_other_formats_are_named(self):
        scipy.io.hb_write("A.rua", scipy.sparse.csc_matrix(np.eye(2)))
        self.assert_refused("A.rua", "Harwell-Boeing", "hb_read")
        self.assert_refused(self.write("1,1, 1,1,  2.5e+05\n", "K_STIF1.mtx"), "Abaqus")
        self.assert_refused(
            self.write(np.array([1211216, 1, 1], ">i4").tobytes(), "A.bin"), "PETSc"
        )
        self.assert_refused(self.write(b"CDF\1\0\0", "A.nc"), "nccopy")
        Path("A.zarr").mkdir()
        self.write("{}", "A.zarr/.zarray")
        self.assert_refused("A.zarr", "Zarr")

    def test_a_key_that_does_not_apply(self):
        np.save("m.npy", np.eye(2))
        for key in "order=F", "offset=8", "dataset=A", "header=true", "index_base=0":
            self.assert_refused("m.npy", f"input.{key.split('=')[0]}", keys=[key])
        self.assert_refused(self.write("1,2\n"), "input.order does not apply", keys=["order=F"])

    def test_labels_as_strings_in_several_parts(self):
        np.save("1.npy", ["cat", "dog"]), np.save("2.npy", []), np.save("3.npy", [b"horse", b"cat"])
        np.save("4.npy", [7]), np.save("X.npy", np.eye(4))
        inputs = {"X": "X.npy", "Y": ["1.npy", "2.npy", "3.npy"]}
        found = self.inspect(self.spec("multilogreg", inputs))["Y"]["labels"]
        self.assertEqual(
            [tuple(each.values()) for each in found], [("cat", 2), ("dog", 1), ("horse", 1)]
        )
        inputs["Y"][1] = "4.npy"
        self.assert_fails(
            ["plan", self.spec("multilogreg", inputs)], "4.npy: some parts hold strings"
        )
