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
            file["b"], file["cube"], file["words"] = [1.0, 2.0], np.ones((2, 2, 2)), [["a", "b"]]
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

    def test_values_as_netcdf_packs_them(self):
        def write(values, **attributes):
            with h5py.File("m.nc", "w") as file:
                file["A"], file["x"] = values, [0.0, 1.0]
                file["A"].attrs.update(attributes)
                file["x"].make_scale()
                file.attrs["_NCProperties"] = "version=2"
                file["A"].dims[0].attach_scale(file["x"])
            return "m.nc"

        stored = np.array([[2, -4], [6, 99]], "i1")
        self.assert_same(self.read(write(stored, scale_factor=0.5, add_offset=1)), stored / 2 + 1)
        self.assert_same(self.read(write(stored, _Unsigned="true")), stored.view("u1"))
        self.assert_same(self.read(write(stored, _FillValue=99), "column=1"), [2, 6])
        self.assert_refused(write(stored, _FillValue=99), "row 2, column 2", "missing")
        self.assert_refused(write(np.float32([1, 1e20]), missing_value=[7, 1e20]), "missing")
        self.assert_refused(write(np.int16([1, -32767]), scale_factor=0.1), "row 2", "missing")
        self.assert_refused(write(stored, valid_range=np.int8([-4, 6])), "row 2, column 2")
        self.assert_same(self.read(write(stored, scale_factor=0.5, valid_max=50.0)), stored / 2)
        self.assert_refused(write(stored, scale_factor="half"), "must be real numbers")
        self.assert_refused(write(stored), "input.order does not apply", keys=["order=F"])

    def test_a_virtual_dataset_needs_all_of_its_sources(self):
        def write(name, values):
            with h5py.File(name, "w") as file:
                file["A"] = values

        matrix = self.random.normal(size=(6, 2))
        Path("deep").mkdir()
        for name, starts in ("whole", (0, 3)), ("gap", (0,)):
            layout = h5py.VirtualLayout(matrix.shape, "f8")
            for start in starts:
                layout[start : start + 3] = h5py.VirtualSource(f"{start}.h5", "A", (3, 2))
            with h5py.File(f"deep/{name}.h5", "w") as file:
                file.create_virtual_dataset("A", layout)
        write("deep/0.h5", matrix[:3])
        self.assert_refused("deep/whole.h5", "its source A in 3.h5 is missing")
        self.assert_refused("deep/gap.h5", "no source for 6 of its 12 values")
        write("deep/3.h5", matrix[3:5])
        self.assert_refused("deep/whole.h5", "too small")
        write("deep/3.h5", matrix[3:])
        self.assert_same(self.read("deep/whole.h5"), matrix)

    def test_a_resume_sees_a_change_in_a_linked_file(self):
        with h5py.File("m.h5", "w") as file, h5py.File("other.h5", "w") as other:
            other["X"] = self.random.normal(size=(900, 4))
            file["X"] = h5py.ExternalLink("other.h5", "X")
        np.save("y.npy", self.random.integers(0, 3, 900))
        spec = self.spec("multilogreg", {"X": {"path": "m.h5", "dataset": "X"}, "Y": "y.npy"})
        self.assertEqual(self.attempt("run", spec, fault="stop:1").returncode, 75)
        self.assertIn("resuming", self.attempt("run", spec, fault="stop:1").stderr)
        with h5py.File("other.h5", "r+") as other:
            other["X"][5] = 1
        self.assertIn("an input has changed", self.attempt("run", spec).stderr)

    def test_labels_as_strings(self):
        for dtype in "S2", "S40", h5py.string_dtype():
            with h5py.File("y.h5", "w") as file:
                file["y"] = np.array([b"b", b"ab", b"b"] * 9000, dtype)
            self.assert_same(self.read("y.h5"), [2, 1, 2] * 9000)
            self.assertEqual(Path("read.classes.txt").read_text(), "ab\nb\n")

    def test_a_newer_format_is_named(self):
        with h5py.File("m.h5", "w", libver="latest") as file:
            file["A"] = [1.0]
        newer = bytearray(Path("m.h5").read_bytes())
        newer[8] = 9
        self.assert_refused(self.write(newer, "m.h5"), "newer HDF5 format")
