# Each sacct-hooks/matfit-*.c is a program; the other sources there are shared by them.
HOOK_MAINS := $(wildcard sacct-hooks/matfit-*.c)
HOOK_PROGRAMS := $(patsubst sacct-hooks/%.c,$(BUILD)/bin/%,$(HOOK_MAINS))
HOOK_SOURCES := $(filter-out $(HOOK_MAINS),$(wildcard sacct-hooks/*.c sacct-hooks/seff/*.c))
HOOK_SOURCES += executor/report/values.c \
	$(patsubst %,executor/base/%.c,duration fault file meter paths program shell sizes status)
HOOK_LIBS := -ljansson -lz -lresolv -lm
TARGETS += $(HOOK_PROGRAMS)
PART_CPPFLAGS += -Isacct-hooks

$(BUILD)/obj/libhooks.a: $(call objects,$(HOOK_SOURCES))
	@rm -f $@
	@$(AR) rcs $@ $^

$(HOOK_PROGRAMS): $(BUILD)/bin/%: $(BUILD)/obj/sacct-hooks/%.o $(BUILD)/obj/libhooks.a
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -o $@ $^ $(HOOK_LIBS)

TEST_TOOLS += $(BUILD)/test/driver/libcuda.so.1

$(BUILD)/test/driver/libcuda.so.1: tests/review/nvml.c
	@mkdir -p $(@D)
	$(CC) -shared -fPIC -D_GNU_SOURCE $(WARNINGS) -Wl,-soname,$(@F) -o $@ $<
	ln -sf $(@F) $(@D)/libnvidia-ml.so.1

$(BUILD)/fuzz-record $(BUILD)/fuzz-sacct: $(BUILD)/fuzz-%: $(BUILD)/obj/tests/fuzz/%.o \
		$(BUILD)/obj/libhooks.a
	$(CC) $(ALL_LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(HOOK_LIBS)
