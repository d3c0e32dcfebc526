# MUMPS, METIS and COLAMD allocate for themselves, so they run in helper programs.
SPARSE := executor/jobs/linear/sparse
OUTSIDE_EXECUTOR += $(wildcard $(SPARSE)/helper/*.c $(SPARSE)/*/helper/*.c)
TARGETS += $(if $(MUMPS_LIBS),$(MODULES)/sparse-lu) $(MODULES)/sparse-qr-analysis
PART_CPPFLAGS += $(COLAMD_CPPFLAGS) $(MUMPS_CPPFLAGS)

sparse_helper = $(call objects,$(filter-out %/module.c, \
	$(wildcard $(SPARSE)/helper/*.c $(SPARSE)/$(1)/helper/*.c))) $(BUILD)/obj/libmatfit.a

$(MODULES)/sparse-lu: HELPER_LIBS := $(OPENBLAS_FIRST) $(MUMPS_LIBS)
$(MODULES)/sparse-lu: $(call sparse_helper,mumps)
$(MODULES)/sparse-qr-analysis: HELPER_LIBS := $(COLAMD_LIBS)
$(MODULES)/sparse-qr-analysis: $(call sparse_helper,analysis)
$(MODULES)/sparse-lu $(MODULES)/sparse-qr-analysis:
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -o $@ $^ $(HELPER_LIBS) $(METIS_LIBS) -lxxhash -lm

TARGETS += $(if $(MUMPS_MPI_LIBS),$(MODULES)/mumps-mpi.so)
$(MODULES)/mumps-mpi.so: $(call objects,$(SPARSE)/mumps/helper/module.c $(SPARSE)/mumps/helper/mumps.c)
	@mkdir -p $(@D)
	$(CC) -shared $(ALL_LDFLAGS) -o $@ $^ $(OPENBLAS_FIRST) $(MUMPS_MPI_LIBS) $(MPI_LIBS) -lm

SPARSE_PEERS := $(BUILD)/bench/peer_spqr $(BUILD)/bench/peer_cholmod $(BUILD)/bench/peer_mumps
BENCH_TOOLS += $(SPARSE_PEERS)
$(BUILD)/bench/peer_spqr: PEER_LIBS := -lspqr -lcholmod
$(BUILD)/bench/peer_cholmod: PEER_LIBS := -lcholmod
$(BUILD)/bench/peer_mumps: PEER_LIBS := $(MUMPS_LIBS) $(METIS_LIBS)
$(SPARSE_PEERS): $(BUILD)/bench/%: $(BUILD)/obj/tests/bench/%.o $(BUILD)/obj/libmatfit.a
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -o $@ $^ $(PEER_LIBS) $(EXECUTOR_LIBS)
