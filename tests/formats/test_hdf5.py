"""HDF5, and MATLAB's version 7.3 files."""

from pathlib import Path

import h5py
import numpy as np
import scipy.sparse
from common import FormatTest


class Hdf5(FormatTest):
    def test_a_lone_dataset_of_any_storage(self):
        matrix = self.random.integers(0, 100, (50, 30))
        for dtype in "f8", ">f8", "f4", "f2", "c16", ">c8", "i2", ">u4", "?":
            for storage in {}, {"chunks": (7, 11), "compression": "gzip", "shuffle": True}:
                expected = (matrix * (1 + 2j if "c" in dtype else 1)).astype(dtype)
                with self.subTest(dtype, **storage):
                    with h5py.File("m.h5", "w") as file:
                        file.create_dataset("deep/A", data=expected, **storage)
                    self.assert_same(self.read("m.h5"), expected)

    def test_rows_of_chunks_larger_than_a_tile(self):
        matrix = self.random.normal(size=(9, 80_000))
        with h5py.File("m.h5", "w") as file:
            file.create_dataset("A", data=matrix, chunks=(8, 30_000))
        self.assert_same(self.read("m.h5"), matrix)
        self.assertIn("damaged", self.attempt("inspect", "m.h5", fault="corrupt-write:2").stderr)

    def test_choosing_a_dataset(self):
        with h5py.File("other.h5", "w") as file:
            file["v"] = [7.0, 8.0]
        with h5py.File("m.h5", "w") as file:
            file["b"], file["cube"], file["words"] = [1.0, 2.0], np.ones((2, 2, 2)), ["a"]
            file["linked"] = h5py.ExternalLink("other.h5", "v")
            file.create_dataset("unwritten", (2,), "f8", fillvalue=3)
        self.assert_same(self.read("m.h5", "dataset=/b"), [1, 2])
        self.assert_same(self.read("m.h5", "dataset=linked"), [7, 8])
        self.assert_same(self.read("m.h5", "dataset=unwritten"), [3, 3])
        self.assert_refused("m.h5", "dataset to one of its datasets: b, cube")
        self.assert_refused("m.h5", "3 dimensions", keys=["dataset=cube"])
        self.assert_refused("m.h5", "plain numbers", keys=["dataset=words"])
        self.assert_refused(self.write(Path("m.h5").read_bytes()[:-9]), "truncated")

    def test_matlab(self):
        matrix = self.random.normal(size=(4, 6)).round()
        sparse = scipy.sparse.csc_matrix(matrix)
        with h5py.File("dense.mat", "w", userblock_size=512) as file:
            file["A"] = np.rec.fromarrays([matrix.T, -matrix.T], names="real,imag")
            file["A"].attrs["MATLAB_class"] = "double"
            file["#refs#/a"] = [0]
        with h5py.File("sparse.mat", "w", userblock_size=512) as file:
            file["S/data"], file["S/ir"], file["S/jc"] = sparse.data, sparse.indices, sparse.indptr
            file["S"].attrs["MATLAB_sparse"] = np.uint64(4)
        self.assert_same(self.read("dense.mat"), matrix - 1j * matrix)
        self.assert_same(self.read("sparse.mat"), matrix)
        self.assert_refused(self.write(b"MATLAB 5.0 MAT-file" + bytes(200), "old.mat"), "-v7.3")
