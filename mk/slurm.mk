# The SPANK plugin, built where Slurm's headers are found: under SLURM_PREFIX, or the system's.
SLURM_INCLUDE := $(if $(SLURM_PREFIX),-isystem $(SLURM_PREFIX)/include)
HAS_SLURM := $(shell $(CC) $(SLURM_INCLUDE) -E -include slurm/spank.h - </dev/null >/dev/null 2>&1 \
	&& echo yes)
PLUGIN := $(BUILD)/lib/spank_matfit.so
PLUGIN_SOURCES := $(wildcard plugin/*.c) executor/base/program.c executor/base/status.c
TARGETS += $(if $(HAS_SLURM),$(PLUGIN))

.PHONY: plugin demo test-slurm test-production test-clusters test-soak

plugin: $(PLUGIN)

# From source in one step, with no sanitizer or OpenMP: it lives inside Slurm's own programs.
$(PLUGIN): $(PLUGIN_SOURCES) plugin/exports.map $(wildcard plugin/*.h) \
	$(patsubst %,executor/base/%.h,meter program sizes slurm_options status submission)
	@mkdir -p $(@D)
	$(CC) -shared -std=c11 $(SLURM_INCLUDE) -Iexecutor -D_GNU_SOURCE -DMATFIT_VERSION='"$(VERSION)"' \
		$(CPPFLAGS) $(WARNINGS) $(HARDENING) $(CFLAGS) -Wl,-z,relro,-z,now,--version-script=plugin/exports.map \
		$(LDFLAGS) -o $@ $(PLUGIN_SOURCES) -ldl

demo:
	contrib/install-packages build sandbox
	$(MAKE) all
	MATFIT_BUILD="$(abspath $(BUILD))" contrib/sandbox/run contrib/demo

SLURM_PRELOADS := $(addprefix $(BUILD)/test/,count-reads.so input-in-memory.so slow-start.so)
TEST_TOOLS += $(SLURM_PRELOADS)

$(BUILD)/test/count-reads.so: tests/slurm/count_reads.c
$(BUILD)/test/input-in-memory.so: tests/slurm/input_in_memory.c
$(BUILD)/test/slow-start.so: tests/slurm/slow_start.c
$(SLURM_PRELOADS):
	@mkdir -p $(@D)
	$(CC) -shared -fPIC -D_GNU_SOURCE $(WARNINGS) -o $@ $<

SLURM_TESTS ?= tests/slurm
test-slurm: all test-tools
	MATFIT_BUILD="$(abspath $(BUILD))" \
		contrib/sandbox/run --conf AccountingStorageEnforce=limits,qos bats --timing $(SLURM_TESTS)

# LONG=1 adds the tests that wait out grace times and time limits.
PRODUCTION_TESTS ?= tests/slurm/production
test-production: all test-tools
ifeq ($(shell id -u),0)
	MATFIT_BUILD="$(abspath $(BUILD))" contrib/sandbox/run --production \
		bats --timing $(if $(LONG),,--filter-tags '!long') $(PRODUCTION_TESTS)
else
	@echo "skipped: the production profile needs root"
endif

test-clusters:
	$(MAKE) test-slurm SLURM_TESTS=tests/slurm/clusters

test-soak: all
	MATFIT_BUILD="$(abspath $(BUILD))" contrib/sandbox/run tests/slurm/mixed-submissions 500
