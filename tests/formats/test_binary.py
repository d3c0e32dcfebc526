""".npy, dense .npz and raw binary."""

import gzip
import zipfile
from pathlib import Path

import numpy as np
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
            (np.array(["a"]), "not numeric"),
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
