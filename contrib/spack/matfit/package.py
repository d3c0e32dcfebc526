"""Spack's recipe for matfit. See "Spack and EasyBuild" in docs/admin.md."""

import os

from spack.package import depends_on, license, variant, version
from spack_repo.builtin.build_systems.makefile import MakefilePackage


class Matfit(MakefilePackage):
    """Sizes, runs and accounts MultiLogReg, LU and QR jobs on Slurm."""

    # From `make dist`, in the current folder.
    url = f"file://{os.getcwd()}/matfit-0.1.0.tar.gz"
    manual_download = True

    license("Apache-2.0")

    version("0.1.0")

    variant("plugin", default=False, description="The SPANK plugin; make Slurm an external")
    variant("cuda", default=False, description="The backend for NVIDIA GPUs")
    variant("mpi", default=False, description="Jobs on several nodes; needs an MPI with PMIx")
    variant("hdf5", default=True, description="HDF5 and MATLAB 7.3 files")
    variant("parquet", default=False, description="Parquet files")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("fast-float", type="build")
    depends_on("openblas~ilp64+shared threads=openmp")
    depends_on("metis~int64")
    depends_on("suite-sparse")
    # A spec holds one MUMPS, and every sparse LU needs the sequential one.
    depends_on("mumps~mpi~int64+shared+float+double+complex+metis")
    depends_on("libyaml")
    depends_on("jansson")
    depends_on("xxhash")
    depends_on("zlib-api")
    depends_on("zstd")
    depends_on("bzip2")
    depends_on("xz")
    depends_on("slurm", when="+plugin")
    depends_on("cuda@12:", when="+cuda")
    depends_on("mpi", when="+mpi")
    depends_on("netlib-scalapack", when="+mpi")
    depends_on("hdf5~mpi", when="+hdf5")
    depends_on("arrow+parquet+snappy+zstd", when="+parquet")

    @property
    def build_targets(self) -> list[str]:
        """Leaves out what was not asked for, though the host may have it."""
        spec = self.spec
        flags = [
            "MUMPS_LIBS=-lsmumps -ldmumps -lcmumps -lzmumps -lmumps_common -lpord -lmpiseq",
            "MUMPS_MPI_LIBS=",
            "OPENBLAS_LIBS=-lopenblas",
            f"NVCC={spec['cuda'].prefix.bin.nvcc}" if spec.satisfies("+cuda") else "NVCC=",
            f"MPI={spec['mpi'].mpicc}" if spec.satisfies("+mpi") else "MPI=",
            f"SLURM_PREFIX={spec['slurm'].prefix}" if spec.satisfies("+plugin") else "HAS_SLURM=",
        ]
        optional = {"+mpi": "SCALAPACK_LIBS=-lscalapack", "~hdf5": "HDF5=", "~parquet": "PARQUET="}
        return flags + [flag for wish, flag in optional.items() if spec.satisfies(wish)]

    @property
    def install_targets(self) -> list[str]:
        return ["install", f"PREFIX={self.prefix}", *self.build_targets]
