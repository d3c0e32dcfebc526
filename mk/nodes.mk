# Modules for several nodes, built when their libraries are found; `make MPI=` leaves them out.
WITH_SCALAPACK = $(OPENBLAS_FIRST) $(SCALAPACK_LIBS) $(MPI_LIBS)

OUTSIDE_EXECUTOR += executor/base/mpi/transport.c executor/jobs/linear/dense/scalapack/module.c
TARGETS += $(if $(MPI_LIBS),$(MODULES)/ranks-mpi.so) $(if $(SCALAPACK_LIBS),$(MODULES)/scalapack-mpi.so)
PART_CPPFLAGS += $(MPI_CPPFLAGS)

$(MODULES)/ranks-mpi.so: $(call objects,executor/base/mpi/transport.c)
	@mkdir -p $(@D)
	$(CC) -shared $(ALL_LDFLAGS) -o $@ $^ $(MPI_LIBS)

$(MODULES)/scalapack-mpi.so: $(call objects,executor/jobs/linear/dense/scalapack/module.c)
	@mkdir -p $(@D)
	$(CC) -shared $(ALL_LDFLAGS) -o $@ $^ $(WITH_SCALAPACK)

BENCH_TOOLS += $(if $(SCALAPACK_LIBS),$(BUILD)/bench/peer_scalapack)
$(BUILD)/bench/peer_scalapack: $(call objects,tests/bench/peer_scalapack.c)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -o $@ $^ $(WITH_SCALAPACK)
