# Modules for several nodes, built when their libraries are found; `make MPI=` leaves them out.
# MPI and SCALAPACK are names for pkg-config.
MPI ?= $(shell pkg-config --exists mpi-c && echo mpi-c)
SCALAPACK ?= $(if $(MPI),$(firstword $(foreach name,scalapack-openmpi scalapack, \
	$(shell pkg-config --exists $(name) && echo $(name)))))
MPI_CPPFLAGS := $(if $(MPI),$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(MPI))))
MPI_LIBS := $(if $(MPI),$(shell pkg-config --libs $(MPI)))
# OpenBLAS comes first, so that ScaLAPACK calls the one whose threads the CPU backend sets.
SCALAPACK_LIBS = -Wl,--push-state,--no-as-needed -lopenblas -Wl,--pop-state \
	$(shell pkg-config --libs $(SCALAPACK))

OUTSIDE_EXECUTOR += executor/base/mpi/transport.c executor/jobs/linear/dense/scalapack/module.c
TARGETS += $(if $(MPI),$(MODULES)/ranks-mpi.so) $(if $(SCALAPACK),$(MODULES)/scalapack-mpi.so)
PART_CPPFLAGS += $(MPI_CPPFLAGS)

$(MODULES)/ranks-mpi.so: $(call objects,executor/base/mpi/transport.c)
	@mkdir -p $(@D)
	$(CC) -shared $(ALL_LDFLAGS) -o $@ $^ $(MPI_LIBS)

$(MODULES)/scalapack-mpi.so: $(call objects,executor/jobs/linear/dense/scalapack/module.c)
	@mkdir -p $(@D)
	$(CC) -shared $(ALL_LDFLAGS) -o $@ $^ $(SCALAPACK_LIBS)

BENCH_TOOLS += $(if $(SCALAPACK),$(BUILD)/bench/peer_scalapack)
$(BUILD)/bench/peer_scalapack: $(call objects,tests/bench/peer_scalapack.c)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -o $@ $^ $(SCALAPACK_LIBS) $(MPI_LIBS)
