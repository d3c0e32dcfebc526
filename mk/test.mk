# Each tests/unit/test_*.c is one cmocka program; other C files there are shared by all of them.
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/test/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(call objects,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))
BATS = PATH="$(abspath $(BUILD))/bin:$$PATH" MATFIT_BUILD="$(abspath $(BUILD))" bats --timing
# Programs that the bats tests run; parts append to it.
TEST_TOOLS += $(patsubst tests/tools/%.c,$(BUILD)/test/%,$(wildcard tests/tools/*.c))

.PHONY: test test-unit test-cli test-tools

test:
	contrib/install-packages build test sandbox
	$(MAKE) test-unit test-cli test-slurm test-production

.SECONDEXPANSION:
test-tools: $$(TEST_TOOLS)

test-unit: all $(UNIT_TESTS)
	@set -e; for program in $(UNIT_TESTS); do $$program; done

test-cli: all test-tools
	$(BATS) tests/cli

$(BUILD)/test/test_%: $(BUILD)/obj/tests/unit/test_%.o $(UNIT_SUPPORT) $(BUILD)/obj/libmatfit.a
	@mkdir -p $(@D)
	$(CC) -rdynamic $(ALL_LDFLAGS) -o $@ $^ $(EXECUTOR_LIBS) $(LDLIBS) -lcmocka

$(BUILD)/test/%: $(BUILD)/obj/tests/tools/%.o $(BUILD)/obj/libmatfit.a
	@mkdir -p $(@D)
	$(CC) -rdynamic $(ALL_LDFLAGS) -o $@ $^ $(EXECUTOR_LIBS) $(LDLIBS)
