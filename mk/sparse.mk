# MUMPS, METIS and COLAMD allocate for themselves, so they run in helper programs.
SPARSE := executor/jobs/linear/sparse
OUTSIDE_EXECUTOR += $(wildcard $(SPARSE)/helper/*.c $(SPARSE)/*/helper/*.c)
TARGETS += $(MODULES)/sparse-lu $(MODULES)/sparse-qr-analysis
PART_CPPFLAGS += -isystem /usr/include/suitesparse

sparse_helper = $(call objects,$(filter-out %/module.c, \
	$(wildcard $(SPARSE)/helper/*.c $(SPARSE)/$(1)/helper/*.c))) $(BUILD)/obj/libmatfit.a

# OpenBLAS is named so that MUMPS gets it whichever BLAS the system prefers.
OPENBLAS_FIRST := -Wl,--push-state,--no-as-needed -lopenblas -Wl,--pop-state
$(MODULES)/sparse-lu: HELPER_LIBS := $(OPENBLAS_FIRST) -lsmumps_seq -ldmumps_seq -lcmumps_seq -lzmumps_seq
$(MODULES)/sparse-lu: $(call sparse_helper,mumps)
$(MODULES)/sparse-qr-analysis: HELPER_LIBS := -lcolamd
$(MODULES)/sparse-qr-analysis: $(call sparse_helper,analysis)
$(MODULES)/sparse-lu $(MODULES)/sparse-qr-analysis:
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -o $@ $^ $(HELPER_LIBS) -lmetis -lxxhash -lm

# Debian's MUMPS for MPI, where it is installed.
PARALLEL_MUMPS ?= $(if $(MPI),$(wildcard $(shell $(CC) -print-file-name=libdmumps.so)))
TARGETS += $(if $(PARALLEL_MUMPS),$(MODULES)/mumps-mpi.so)
$(MODULES)/mumps-mpi.so: $(call objects,$(SPARSE)/mumps/helper/module.c $(SPARSE)/mumps/helper/mumps.c)
	@mkdir -p $(@D)
	$(CC) -shared $(ALL_LDFLAGS) -o $@ $^ $(OPENBLAS_FIRST) -lsmumps -ldmumps -lcmumps -lzmumps -lm

SPARSE_PEERS := $(BUILD)/bench/peer_spqr $(BUILD)/bench/peer_mumps
BENCH_TOOLS += $(SPARSE_PEERS)
$(BUILD)/bench/peer_spqr: PEER_LIBS := -lspqr -lcholmod
$(BUILD)/bench/peer_mumps: PEER_LIBS := -ldmumps_seq -lmetis
$(SPARSE_PEERS): $(BUILD)/bench/%: $(BUILD)/obj/tests/bench/%.o $(BUILD)/obj/libmatfit.a
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -o $@ $^ $(PEER_LIBS) $(EXECUTOR_LIBS)
