EXECUTOR_LIBS += -lz -lzstd -lbz2 -llzma -lstdc++

# HDF5 is optional: a helper program, built when the library is there. `make HDF5=` leaves it out.
HDF5 ?= $(shell pkg-config --exists hdf5 2>/dev/null && echo yes)
HDF5_SOURCES := $(wildcard executor/matrix/formats/hdf5/helper/*.c)
OUTSIDE_EXECUTOR += $(HDF5_SOURCES)

ifneq ($(HDF5),)
TARGETS += $(MODULES)/matfit-hdf5
PART_CPPFLAGS += $(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I hdf5))

$(MODULES)/matfit-hdf5: $(call objects,$(HDF5_SOURCES)) $(BUILD)/obj/libmatfit.a
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -o $@ $^ $(shell pkg-config --libs hdf5) $(EXECUTOR_LIBS)
endif

BENCH_TOOLS += $(BUILD)/bench/time_ingest
$(BUILD)/bench/time_ingest: $(call objects,tests/bench/time_ingest.c) $(BUILD)/obj/libmatfit.a
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -o $@ $^ $(EXECUTOR_LIBS) $(LDLIBS)
