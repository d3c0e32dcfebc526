# `make fuzz` runs each libFuzzer target in tests/fuzz under ASan and UBSan, one after another:
# those named in FUZZ, for FUZZ_SECONDS each. What fails is saved in $(BUILD)/fuzz.
FUZZ ?= $(filter-out harness,$(basename $(notdir $(wildcard tests/fuzz/*.c))))
FUZZ_SECONDS ?= 600
CLANG ?= clang

.PHONY: fuzz fuzzers

fuzzers:
	contrib/install-packages fuzz
	$(MAKE) BUILD=$(BUILD)/fuzz CC=$(CLANG) CXX=$(CLANG)++ SANITIZE=address,undefined,fuzzer-no-link \
		CFLAGS='-O1 -g' CXXFLAGS='-O1 -g' $(FUZZ:%=$(BUILD)/fuzz/fuzz-%)

fuzz: fuzzers
	PYTHONPATH=tests/formats /usr/bin/python3 -B tests/fuzz/make_seeds.py $(BUILD)/fuzz/corpus
	set -e; for name in $(FUZZ); do \
		mkdir -p $(BUILD)/fuzz/corpus/$$name; \
		$(BUILD)/fuzz/fuzz-$$name -max_total_time=$(FUZZ_SECONDS) -timeout=60 -close_fd_mask=2 \
			-artifact_prefix=$(BUILD)/fuzz/$$name- $(BUILD)/fuzz/corpus/$$name \
			$$(find tests/fuzz -type d -path "*/seeds/$$name"); \
	done

# Only the floors that parse: the instrumented build is slow.
FUZZED := $(shell find $(addprefix executor/,base store spec matrix) \( -name helper -o -name mpi \) -prune \
	-o \( -name '*.c' -o -name '*.cpp' \) -print) executor/plan/site.c executor/plan/gpu_types.c

$(BUILD)/obj/libfuzzed.a: $(call objects,$(FUZZED))
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/fuzz-%: $(call objects,tests/fuzz/%.c tests/fuzz/harness.c) $(BUILD)/obj/libfuzzed.a
	$(CC) $(ALL_LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(EXECUTOR_LIBS) $(LDLIBS)
