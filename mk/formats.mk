EXECUTOR_LIBS += -lz -lzstd -lbz2 -llzma -lstdc++

# HDF5 is optional: a helper program, built when the library is there. `make HDF5=` leaves it out.
HDF5_SOURCES := $(wildcard executor/matrix/formats/hdf5/helper/*.c)
OUTSIDE_EXECUTOR += $(HDF5_SOURCES)

ifneq ($(HDF5_LIBS),)
TARGETS += $(MODULES)/matfit-hdf5
PART_CPPFLAGS += $(HDF5_CPPFLAGS)

$(MODULES)/matfit-hdf5: $(call objects,$(HDF5_SOURCES)) $(BUILD)/obj/libmatfit.a
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -o $@ $^ $(HDF5_LIBS) $(EXECUTOR_LIBS)
endif

# So is Parquet, with Arrow's library: the system's, or the one under ARROW_PREFIX. Debian has none,
# so `make arrow ARROW_PREFIX=FOLDER` installs conda-forge's there.
ARROW_CONFIG = $(if $(ARROW_PREFIX),PKG_CONFIG_PATH="$(abspath $(ARROW_PREFIX))/lib/pkgconfig") pkg-config
$(call settle,PARQUET,$(shell $(ARROW_CONFIG) --exists parquet 2>/dev/null && echo yes))
PARQUET_SOURCE := executor/matrix/formats/parquet/helper/main.cpp
OUTSIDE_EXECUTOR += $(PARQUET_SOURCE)

.PHONY: arrow
arrow:
	test -e "$(ARROW_PREFIX)/lib/pkgconfig/parquet.pc" || micromamba create --quiet --yes \
		--prefix "$(abspath $(or $(ARROW_PREFIX),$(error set ARROW_PREFIX)))" -c conda-forge libparquet=25

ifneq ($(PARQUET),)
TARGETS += $(MODULES)/matfit-parquet
# -idirafter: a conda environment also has its own copies of other libraries' headers.
PARQUET_FLAGS = -std=c++20 -fexceptions -fopenmp \
	-idirafter $(shell $(ARROW_CONFIG) --variable=includedir parquet)
$(call objects,$(PARQUET_SOURCE)): FILE_CXXFLAGS = $(PARQUET_FLAGS)

$(MODULES)/matfit-parquet: $(call objects,$(PARQUET_SOURCE)) $(BUILD)/obj/libmatfit.a
	@mkdir -p $(@D)
	$(if $(ARROW_PREFIX),ln -sfn "$(abspath $(ARROW_PREFIX))/lib" $(@D)/arrow)
	$(CXX) $(ALL_LDFLAGS) -o $@ $^ $(shell $(ARROW_CONFIG) --libs parquet) $(EXECUTOR_LIBS) \
		$(if $(ARROW_PREFIX),-Xlinker -rpath='$$ORIGIN/arrow' -Xlinker -rpath-link=$(@D)/arrow)
endif

BENCH_TOOLS += $(BUILD)/bench/time_ingest
$(BUILD)/bench/time_ingest: $(call objects,tests/bench/time_ingest.c) $(BUILD)/obj/libmatfit.a
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -o $@ $^ $(EXECUTOR_LIBS) $(LDLIBS)

# Its sums stay in registers only at this level, and its roundings must stay as they are written.
$(call objects,executor/matrix/gram.c): FILE_CFLAGS = -O3 -ffp-contract=off
