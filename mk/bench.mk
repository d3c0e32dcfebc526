# Benchmarks and the tests that need a real GPU: each is a script that runs in an empty folder.
# `make bench ONLY=dense` runs one. Parts append their peers to BENCH_TOOLS.
ONLY ?= *
BENCH_TOOLS += $(if $(NVCC),$(BUILD)/test/peer_cusolver)
RUN_SCRIPTS = MATFIT_BUILD="$(abspath $(BUILD))" tests/run-scripts

.PHONY: bench bench-gpu bench-tools test-gpu

.SECONDEXPANSION:
bench-tools: $$(BENCH_TOOLS)

bench bench-gpu:
	contrib/install-packages build test $(notdir $(wildcard contrib/packages/bench))
	$(MAKE) all test-tools bench-tools
	$(RUN_SCRIPTS) $(if $(filter bench,$@),$(filter-out %-gpu.sh,$(wildcard tests/bench/$(ONLY).sh)),\
		$(wildcard tests/bench/$(ONLY)-gpu.sh))

test-gpu: all test-tools
	$(RUN_SCRIPTS) $(wildcard tests/gpu/$(ONLY).sh)

$(BUILD)/test/peer_cusolver: $(call objects,tests/bench/peer_cusolver.c)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -o $@ $^ $(CUDA_LIBS)
