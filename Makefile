# `make` builds into build/bin and build/lib. Each part adds its rules from mk/.
VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow $(if $(WERROR),-Werror)
HARDENING := -fstack-protector-strong -fPIC $(if $(SANITIZE),,-D_FORTIFY_SOURCE=2)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)

ALL_CPPFLAGS = -Iexecutor -D_GNU_SOURCE -DMATFIT_VERSION='"$(VERSION)"' $(PART_CPPFLAGS) $(CPPFLAGS)
ALL_CFLAGS = -std=c11 -fopenmp $(WARNINGS) $(HARDENING) $(SANITIZERS) $(CFLAGS) $(FILE_CFLAGS)
ALL_LDFLAGS = -fopenmp -pthread -Wl,-z,relro,-z,now,--as-needed $(SANITIZERS) $(LDFLAGS)

# Parts append to these.
TARGETS :=
PART_CPPFLAGS :=
EXECUTOR_LIBS := -lyaml -ljansson -lxxhash -ldl -lm
OUTSIDE_EXECUTOR :=

objects = $(patsubst %,$(BUILD)/obj/%.o,$(basename $(1)))
MODULES := $(BUILD)/lib/matfit

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean

include mk/libraries.mk $(filter-out mk/libraries.mk,$(sort $(wildcard mk/*.mk)))

EXECUTOR_SOURCES := $(filter-out $(OUTSIDE_EXECUTOR) executor/cli/main.c, \
	$(sort $(shell find executor -name '*.c' -o -name '*.cpp')))

all: check-libraries $(BUILD)/bin/matfit $(TARGETS)

$(BUILD)/obj/libmatfit.a: $(call objects,$(EXECUTOR_SOURCES))
	@rm -f $@
	@$(AR) rcs $@ $^

# -rdynamic: the backend modules report errors through the executor's own functions.
$(BUILD)/bin/matfit: $(call objects,executor/cli/main.c) $(BUILD)/obj/libmatfit.a
	@mkdir -p $(@D)
	$(CC) -rdynamic $(ALL_LDFLAGS) -o $@ $^ $(EXECUTOR_LIBS) $(LDLIBS)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/%.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) $(ALL_CPPFLAGS) -std=c++17 -fno-exceptions $(WARNINGS) $(HARDENING) $(SANITIZERS) \
		$(CXXFLAGS) $(FILE_CXXFLAGS) -MMD -MP -c -o $@ $<

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
