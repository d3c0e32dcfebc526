# Finds the libraries, under the names that Debian, RHEL, SUSE, conda-forge, Spack and EasyBuild give
# them. It looks where the compiler does, so CPPFLAGS, LDFLAGS and a module's variables count. Each
# result can be set instead: see "Building" in docs/admin.md.
comma := ,

# $(call settle,NAME,VALUE): as ?= does, but VALUE is worked out once, and only if it is needed.
settle = $(if $(filter undefined,$(origin $(1))),$(eval $(1) := $$(strip $(value 2))))
links = $(shell $(CC) -shared -nostdlib -o /dev/null $(LDFLAGS) $(1) 2>/dev/null && echo yes)
# $(call first_library,NAMES[,FLAGS])
first_library = $(firstword $(foreach name,$(1),$(if $(call links,$(2) -l$(name)),-l$(name))))
header_path = $(filter %/$(1),$(shell $(CC) $(CPPFLAGS) -M -MG -include $(1) -x c /dev/null 2>/dev/null))
# $(call include_folder_of,FOLDER/HEADER)
include_folder_of = $(addprefix -isystem ,$(dir $(firstword $(filter /%,$(call header_path,$(1))))))
first_package = $(shell for name in $(1); do pkg-config --exists $$name && echo $$name && break; done 2>/dev/null)
package = $(shell pkg-config $(2) $(1) 2>/dev/null)
as_system = $(patsubst -I%,-isystem %,$(filter-out -I/usr/include,$(filter -I% -D%,$(1))))
# A module's folders are not on the loader's path in a job that has not loaded it.
with_rpath = $(1) $(patsubst -L%,-Wl$(comma)-rpath$(comma)%,$(filter -L%,$(1)))

# On RHEL, plain libopenblas has no threads.
$(call settle,OPENBLAS_LIBS,$(or $(call first_library,openblasp openblas_pthreads openblas), \
	$(call with_rpath,$(call package,openblas,--libs))))
# So that MUMPS and ScaLAPACK call this one, whichever BLAS they were built with.
OPENBLAS_FIRST = -Wl,--push-state,--no-as-needed $(OPENBLAS_LIBS) -Wl,--pop-state

$(call settle,METIS_LIBS,$(call first_library,metis))
$(call settle,COLAMD_LIBS,$(call first_library,colamd))
$(call settle,COLAMD_CPPFLAGS,$(call include_folder_of,suitesparse/colamd.h))

$(call settle,HDF5,$(or $(call first_package,hdf5),$(call first_library,hdf5)))
hdf5_flags = $(if $(filter -l%,$(HDF5)),$(HDF5),$(if $(HDF5),$(call package,hdf5,--cflags --libs)))
$(call settle,HDF5_CPPFLAGS,$(call as_system,$(hdf5_flags)))
$(call settle,HDF5_LIBS,$(filter-out -I% -D%,$(hdf5_flags)))

# MPI is a name for pkg-config, or a compiler wrapper.
$(call settle,MPI,$(or $(call first_package,mpi-c ompi-c mpich),$(shell command -v mpicc)))
mpi_flags := $(if $(MPI),$(or $(call package,$(MPI),--cflags --libs),$(shell $(MPI) -show)))
$(call settle,MPI_CPPFLAGS,$(call as_system,$(mpi_flags)))
$(call settle,MPI_LIBS,$(call with_rpath,$(filter -L% -l%,$(mpi_flags))))
# RHEL keeps each MPI's ScaLAPACK and MUMPS in that MPI's folder.
MPI_FOLDERS := $(patsubst -L%,%,$(filter -L%,$(MPI_LIBS)))
mpi_search := $(call with_rpath,$(addprefix -L,$(MPI_FOLDERS)))
$(call settle,SCALAPACK_LIBS,$(if $(MPI_LIBS),$(call first_library, \
	scalapack-$(if $(filter -lmpich,$(MPI_LIBS)),mpich,openmpi) scalapack,$(mpi_search))))

# The sequential MUMPS has a suffix, or else the plain name and a stand-in for MPI, libmpiseq.
mumps_named = $(foreach type,s d c z,-l$(type)mumps$(1))
mumps_suffixed := $(call links,-ldmumps_seq)
mumps_plain_is_sequential := $(if $(mumps_suffixed),,$(call links,-ldmumps -lmpiseq))
mumps_parts = $(foreach name,mumps_common pord,$(call first_library,$(name),$(mpi_search)))
mumps_for_mpi = $(if $(mumps_plain_is_sequential), \
	$(foreach folder,$(MPI_FOLDERS),$(if $(wildcard $(folder)/libmpiseq.*),,$(wildcard $(folder)/libdmumps.*))), \
	$(call links,$(mpi_search) -ldmumps))
$(call settle,MUMPS_LIBS,$(if $(mumps_suffixed),$(call mumps_named,_seq), \
	$(if $(mumps_plain_is_sequential),$(mumps_named) $(mumps_parts) -lmpiseq)))
$(call settle,MUMPS_MPI_LIBS,$(if $(and $(MPI_LIBS),$(MUMPS_LIBS),$(strip $(mumps_for_mpi))),$(mumps_named)))
$(call settle,MUMPS_CPPFLAGS,$(or $(call include_folder_of,MUMPS/dmumps_c.h), \
	$(call include_folder_of,mumps/dmumps_c.h)))

$(call settle,SCDOC,$(shell command -v scdoc))

$(call settle,NVCC,$(shell command -v nvcc))
ifneq ($(NVCC),)
# nvcc's own toolkit goes before the environment's CUDA_HOME, which may be another's.
cuda_homes := $(abspath $(dir $(realpath $(shell command -v $(NVCC))))..) $(CUDA_HOME)
cuda_folder = $(patsubst %/,%,$(dir $(firstword $(wildcard \
	$(foreach home,$(cuda_homes),$(home)/$(1) $(home)/targets/*/$(2))))))
$(call settle,CUDA_CPPFLAGS,$(call as_system,$(addprefix -I, \
	$(call cuda_folder,include/cuda_runtime_api.h,include/cuda_runtime_api.h))))
$(call settle,CUDA_LIBS,$(call with_rpath,$(addprefix -L, \
	$(call cuda_folder,lib64/libcudart.so,lib/libcudart.so))) -lcusolver -lcublas -lcudart)
# Code for the first card of a generation runs on the rest. Before 6.0 none can add doubles atomically.
$(call settle,CUDA_CAPABILITIES,$(shell $(NVCC) --list-gpu-code | tr -dc '0-9\n' | sort -n | \
	awk '$$1 >= 60 && !seen[int($$1 / 10)]++'))
endif

# $(call found,PART,FLAGS,WHAT IS LOST WITHOUT IT)
found = '$(1)' '$(or $(filter -l% %.so %.a,$(2)),$(if $(3),left out: $(3),MISSING))'
found_library = $(call found,$(1),$(call first_library,$(2)))
FOUND = $(call found,OpenBLAS,$(OPENBLAS_LIBS)) $(call found,METIS,$(METIS_LIBS)) \
	$(call found,COLAMD,$(COLAMD_LIBS)) $(call found_library,libyaml,yaml) \
	$(call found_library,Jansson,jansson) $(call found_library,xxHash,xxhash) \
	$(call found_library,zlib,z) $(call found_library,Zstandard,zstd) \
	$(call found_library,bzip2,bz2) $(call found_library,xz,lzma) \
	fast_float '$(or $(shell $(CXX) $(CPPFLAGS) -M -MG -include fast_float/fast_float.h -x c++ /dev/null \
		2>/dev/null | grep -o '/[^ ]*/fast_float.h'),MISSING)' \
	$(call found,MUMPS,$(MUMPS_LIBS),no sparse LU) \
	$(call found,HDF5,$(HDF5_LIBS),no HDF5 or MATLAB 7.3 files) \
	$(call found,Arrow,$(if $(PARQUET),-lparquet),no Parquet files) \
	$(call found,MPI,$(MPI_LIBS),jobs use one node) \
	$(call found,ScaLAPACK,$(SCALAPACK_LIBS),dense jobs on several nodes are slower) \
	$(call found,MUMPS for MPI,$(MUMPS_MPI_LIBS),sparse LU uses one node) \
	CUDA '$(if $(NVCC),$(NVCC) for $(addprefix sm_,$(CUDA_CAPABILITIES)),left out: no GPUs)' \
	scdoc '$(or $(SCDOC),left out: no manual pages)' \
	Slurm '$(if $(HAS_SLURM),$(SLURM_RELEASE),left out: no plugin)'

# Says what it found whenever that changes, and `make libraries` at any time.
.PHONY: libraries check-libraries
libraries:
	@printf '%-14s %s\n' $(FOUND)

check-libraries:
	@mkdir -p $(BUILD)
	@found=$$(printf '%-14s %s\n' $(FOUND)); \
	case $$found in *MISSING*) \
		printf '%s\n' "$$found" 'Install what is missing, or give its folder in CPPFLAGS and LDFLAGS.' >&2; \
		exit 1;; \
	esac; \
	[ "$$found" = "$$(cat $(BUILD)/libraries.txt 2>/dev/null)" ] || echo "$$found" | tee $(BUILD)/libraries.txt
