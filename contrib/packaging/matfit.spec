# `make rpm` defines matfit_version and slurm_release, and picks the parts that it could build.
%bcond_with plugin
%bcond_with cuda
%bcond_with mpi
%bcond_with parquet

# lib/matfit is private. Its modules find CUDA, MPI and Arrow by their own search paths.
%global __provides_exclude_from ^%{_prefix}/lib/matfit/
%global __requires_exclude_from ^%{_prefix}/lib/matfit/(backend-cuda.so|.*-mpi.so|matfit-parquet|arrow/.*)$
%global __brp_check_rpaths %{nil}

Name: matfit
Version: %{matfit_version}
Release: 1%{?dist}
Summary: Sizes, runs and accounts matrix jobs on Slurm
License: Apache-2.0
Source0: matfit-%{version}.tar.gz
BuildRequires: gcc gcc-c++ make scdoc pkgconf-pkg-config openblas-devel libyaml-devel jansson-devel
BuildRequires: xxhash-devel zlib-devel libzstd-devel bzip2-devel xz-devel fast_float-devel
BuildRequires: MUMPS-devel metis-devel suitesparse-devel hdf5-devel

%description
matfit works out what a MultiLogReg, LU or QR job needs, asks Slurm for that,
runs inside it, and records how well the allocation was used.

%if %{with plugin}
%package plugin
Summary: The --matfit option for Slurm %{slurm_release}
Release: 1.slurm%{slurm_release}%{?dist}
Requires: matfit = %{version}
Conflicts: slurm < %{slurm_release}, slurm > %{slurm_release}.99

%description plugin
The SPANK plugin, which works only with the Slurm release that it was built for.

%files plugin -f plugin.files
%endif

%if %{with cuda}
%package cuda
Summary: The backend of matfit for NVIDIA GPUs
Requires: matfit = %{version}

%description cuda
Needed on GPU nodes only.

%files cuda -f cuda.files
%endif

%if %{with mpi}
%package mpi
Summary: The parts of matfit for jobs on several nodes
Requires: matfit = %{version}

%description mpi
Needed on compute nodes only.

%files mpi -f mpi.files
%endif

%if %{with parquet}
%package parquet
Summary: The reader of Parquet files for matfit
Requires: matfit = %{version}

%description parquet
Needed wherever Parquet files are planned for or read.

%files parquet -f parquet.files
%endif

%prep
%setup -q

%build
%{?set_build_flags}
%make_build %{?matfit_flags} all man

%install
for part in core %{?with_plugin:plugin} %{?with_cuda:cuda} %{?with_mpi:mpi} %{?with_parquet:parquet}; do
    make %{?matfit_flags} install-$part PREFIX=%{_prefix} DESTDIR="$PWD/stage-$part"
    # rpm compresses manual pages afterwards.
    (cd stage-$part && find . ! -type d) | sed 's/^\.//; /share\/man/s/$/*/' >$part.files
    mkdir -p %{buildroot}%{_sysconfdir}/matfit
    cp -a stage-$part/. %{buildroot}
done

%files -f core.files
%dir %{_sysconfdir}/matfit
%dir %{_prefix}/lib/matfit
%dir %{_datadir}/matfit
%dir %{_datadir}/matfit/specs
%dir %{_datadir}/matfit/modulefiles
%dir %{_datadir}/matfit/modulefiles/matfit
%dir %{_datadir}/doc/matfit
