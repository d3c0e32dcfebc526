# The hooks and matfit-seff. Of the executor they use only base/.
HOOK_MAINS := $(wildcard sacct-hooks/matfit-*.c sacct-hooks/*/main.c)
HOOK_PROGRAMS := $(addprefix $(BUILD)/bin/matfit-,learn mail prometheus record seff)
HOOK_SOURCES := $(filter-out $(HOOK_MAINS),$(wildcard sacct-hooks/*.c sacct-hooks/*/*.c)) \
	$(wildcard executor/base/*.c)
HOOK_LIBS := -ljansson -lz -lresolv -ldl -lm
TARGETS += $(HOOK_PROGRAMS)
PART_CPPFLAGS += -Isacct-hooks

$(BUILD)/obj/libhooks.a: $(call objects,$(HOOK_SOURCES))
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/bin/matfit-seff: $(call objects,sacct-hooks/seff/main.c)
$(BUILD)/bin/matfit-learn: $(call objects,sacct-hooks/learn/main.c)
$(filter-out %-seff %-learn,$(HOOK_PROGRAMS)): $(BUILD)/bin/%: $(BUILD)/obj/sacct-hooks/%.o
$(HOOK_PROGRAMS): $(BUILD)/obj/libhooks.a
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(HOOK_LIBS)

TEST_TOOLS += $(BUILD)/test/driver/libcuda.so.1 $(BUILD)/test/replay

$(BUILD)/test/replay: $(call objects,tests/review/replay.c) $(BUILD)/obj/libhooks.a
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -o $@ $^ $(HOOK_LIBS)

$(BUILD)/test/driver/libcuda.so.1: tests/review/nvml.c
	@mkdir -p $(@D)
	$(CC) -shared -fPIC -D_GNU_SOURCE $(WARNINGS) -Wl,-soname,$(@F) -o $@ $<
	ln -sf $(@F) $(@D)/libnvidia-ml.so.1

$(BUILD)/fuzz-record $(BUILD)/fuzz-sacct: $(BUILD)/fuzz-%: $(BUILD)/obj/tests/fuzz/%.o \
		$(BUILD)/obj/libhooks.a
	$(CC) $(ALL_LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(HOOK_LIBS)
