# The backends are modules, loaded at run time. The CUDA one is built when nvcc is on PATH;
# `make NVCC=` leaves it out.
NVCC ?= $(shell command -v nvcc)
CUDA_HOME ?= $(abspath $(dir $(realpath $(NVCC)))..)
# Machine code for Ampere and Hopper, and PTX for the driver to compile on any other card.
CUDA_ARCHS ?= -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=sm_90 \
	-gencode=arch=compute_75,code=compute_75
CUDA_LIBS := -L$(CUDA_HOME)/lib64 -Wl,-rpath,$(CUDA_HOME)/lib64 -lcusolver -lcublas -lcudart

CPU_SOURCES := $(wildcard executor/backend/cpu/*.c)
CUDA_SOURCES := $(wildcard executor/backend/cuda/*.c executor/backend/cuda/*.cu)
OUTSIDE_EXECUTOR += $(CPU_SOURCES) $(CUDA_SOURCES)
TARGETS += $(MODULES)/backend-cpu.so $(if $(NVCC),$(MODULES)/backend-cuda.so)
TEST_TOOLS += $(BUILD)/test/backend-stand-in.so
PART_CPPFLAGS += $(if $(NVCC),-isystem $(CUDA_HOME)/include)

$(MODULES)/backend-cpu.so: $(call objects,$(CPU_SOURCES))
$(BUILD)/test/backend-stand-in.so: \
	$(call objects,tests/gpu/stand_in.c $(filter-out %/table.c,$(CPU_SOURCES)))
$(MODULES)/backend-cpu.so $(BUILD)/test/backend-stand-in.so:
	@mkdir -p $(@D)
	$(CC) -shared $(ALL_LDFLAGS) -o $@ $^ -lopenblas -lm

$(MODULES)/backend-cuda.so: $(call objects,$(CUDA_SOURCES))
	@mkdir -p $(@D)
	$(CXX) -shared $(ALL_LDFLAGS) -o $@ $^ $(CUDA_LIBS)

$(BUILD)/obj/%.o: %.cu
	@mkdir -p $(@D)
	$(NVCC) -Iexecutor -std=c++17 -O3 -lineinfo $(CUDA_ARCHS) $(if $(WERROR),-Werror all-warnings) \
		-Xcompiler -fPIC,-Wall,-Wextra -MMD -MP -c -o $@ $<

# Every entry of a dense matrix passes through these sums.
$(call objects,executor/jobs/linear/matrix/summary.c): FILE_CFLAGS = -ffp-contract=fast
