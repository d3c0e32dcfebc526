# One build under ASan and UBSan, in $(BUILD)/sanitized, serves the tests and the fuzzers.
#   make test-sanitized   the unit tests, and the command and two-node tests tagged `sanitized`
#   make fuzz             each target of tests/fuzz named in FUZZ, for FUZZ_SECONDS; an input that
#                         fails is saved in $(BUILD)/fuzz
FUZZ ?= $(filter-out harness,$(basename $(notdir $(wildcard tests/fuzz/*.c))))
FUZZ_SECONDS ?= 600
CLANG ?= clang
SANITIZED := $(BUILD)/sanitized
# Unlike GCC, Clang does not define __SANITIZE_ADDRESS__.
SANITIZED_FLAGS = BUILD=$(SANITIZED) CC=$(CLANG) CXX=$(CLANG)++ NVCC= PARQUET= \
	SANITIZE=address,undefined CPPFLAGS=-D__SANITIZE_ADDRESS__ \
	CFLAGS='-O1 -g1 -Wno-pass-failed' CXXFLAGS='-O1 -g1'

.PHONY: sanitized test-sanitized test-sample fuzz

sanitized:
	contrib/install-packages build test sandbox fuzz
	$(MAKE) $(SANITIZED_FLAGS) all test-tools $(UNIT_TESTS:$(BUILD)/%=$(SANITIZED)/%) $(FUZZ:%=$(SANITIZED)/fuzz-%)

# Clang's OpenMP leaks when a team that it keeps changes its size. Without such teams it can
# hang on tasks, so the sample has no sparse LU large enough to be ordered by them.
test-sanitized: sanitized
	KMP_HOT_TEAMS_MAX_LEVEL=0 $(MAKE) $(SANITIZED_FLAGS) test-unit test-sample

# A helper program's fault need not fail its test, so any sanitizer's log fails the run. MPI leaks.
SANITIZER_LOG = $(abspath $(BUILD))/logs
test-sample: all test-tools
	rm -rf $(SANITIZER_LOG)
	test "$$(bats --count --filter-tags sanitized tests/cli)" -gt 0
	test "$$(bats --count --filter-tags sanitized tests/slurm/conformance.bats)" -gt 0
	export ASAN_OPTIONS=log_path=$(SANITIZER_LOG)/log UBSAN_OPTIONS=print_stacktrace=1; \
	$(BATS) --filter-tags sanitized tests/cli && \
	ASAN_OPTIONS=$$ASAN_OPTIONS:detect_leaks=0 MATFIT_BUILD="$(abspath $(BUILD))" \
		contrib/sandbox/run bats --timing --filter-tags sanitized tests/slurm/conformance.bats; \
	status=$$?; ! grep -rhs '' $(SANITIZER_LOG) && exit $$status

fuzz: $(addprefix fuzz/,$(FUZZ))

$(BUILD)/fuzz/corpus: sanitized
	PYTHONPATH=tests/formats /usr/bin/python3 -B tests/fuzz/make_seeds.py $@
	mkdir -p $(addprefix $@/,$(FUZZ))

fuzz/%: $(BUILD)/fuzz/corpus
	$(SANITIZED)/fuzz-$* -max_total_time=$(FUZZ_SECONDS) -timeout=60 -close_fd_mask=2 -print_funcs=0 \
		$(FUZZ_FLAGS) -artifact_prefix=$(BUILD)/fuzz/$*- $</$* $(wildcard tests/fuzz/seeds/$*) \
		2>$(BUILD)/fuzz/$*.log || { tail -n 100 $(BUILD)/fuzz/$*.log; exit 1; }
	@echo "fuzz $*: $$(grep '^Done' $(BUILD)/fuzz/$*.log)"

# Tracing coverage slows code down, so only the folders that parse have it.
FUZZED := executor/base/% executor/store/% executor/spec/% executor/matrix/% executor/plan/% \
	sacct-hooks/%
ifneq ($(findstring $(CLANG),$(and $(SANITIZE),$(CC))),)
$(addprefix $(BUILD)/obj/,$(FUZZED)): SANITIZERS += -fsanitize=fuzzer-no-link
endif

$(BUILD)/fuzz-%: $(call objects,tests/fuzz/%.c tests/fuzz/harness.c) $(BUILD)/obj/libmatfit.a
	$(CC) $(ALL_LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(EXECUTOR_LIBS) $(LDLIBS)
