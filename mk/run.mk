# The long forms of the survival tests; `make test` runs a sample of the first two.
SURVIVAL = PATH="$(abspath $(BUILD))/bin:$$PATH" /usr/bin/python3 -B

.PHONY: test-kill test-faults test-cgroup

test-kill: all test-tools
	$(SURVIVAL) tests/survival/kills.py --kills 100

test-faults: all test-tools
	$(SURVIVAL) tests/survival/faults.py

test-cgroup: all
	contrib/install-packages test cgroup
	tests/cgroup/run $(BUILD)

TEST_TOOLS += $(BUILD)/test/matfit-heap-faults

$(BUILD)/test/matfit-heap-faults: $(call objects,executor/cli/main.c tests/survival/heap_faults.c) \
		$(BUILD)/obj/libmatfit.a
	@mkdir -p $(@D)
	$(CC) -rdynamic $(ALL_LDFLAGS) -o $@ $^ $(EXECUTOR_LIBS) $(LDLIBS) \
		$(foreach name,malloc calloc aligned_alloc strdup open_memstream,-Wl,--wrap=$(name))

TEST_TOOLS += $(BUILD)/test/lustre.so

$(BUILD)/test/lustre.so: tests/survival/lustre.c
	@mkdir -p $(@D)
	$(CC) -shared -fPIC -D_GNU_SOURCE $(WARNINGS) -o $@ $<

.PHONY: test-portable

test-portable:
	MAKEFLAGS= tests/portable/run $(BUILD)/portable
