# The backends are modules, loaded at run time. The CUDA one is built when nvcc is on PATH;
# `make NVCC=` leaves it out.
# Machine code for each generation, and PTX that the driver compiles for a later one.
CUDA_ARCHS ?= $(foreach number,$(CUDA_CAPABILITIES),-gencode=arch=compute_$(number),code=sm_$(number)) \
	$(foreach number,$(lastword $(CUDA_CAPABILITIES)),-gencode=arch=compute_$(number),code=compute_$(number))

CPU_SOURCES := $(wildcard executor/backend/cpu/*.c)
CUDA_SOURCES := $(wildcard executor/backend/cuda/*.c executor/backend/cuda/*.cu)
OUTSIDE_EXECUTOR += $(CPU_SOURCES) $(CUDA_SOURCES)
TARGETS += $(MODULES)/backend-cpu.so $(if $(NVCC),$(MODULES)/backend-cuda.so)
TEST_TOOLS += $(BUILD)/test/backend-stand-in.so
PART_CPPFLAGS += $(CUDA_CPPFLAGS)

$(MODULES)/backend-cpu.so: $(call objects,$(CPU_SOURCES))
$(BUILD)/test/backend-stand-in.so: \
	$(call objects,tests/gpu/stand_in.c $(filter-out %/table.c,$(CPU_SOURCES)))
$(MODULES)/backend-cpu.so $(BUILD)/test/backend-stand-in.so:
	@mkdir -p $(@D)
	$(CC) -shared $(ALL_LDFLAGS) -o $@ $^ $(OPENBLAS_LIBS) -lm

$(MODULES)/backend-cuda.so: $(call objects,$(CUDA_SOURCES))
	@mkdir -p $(@D)
	$(CXX) -shared $(ALL_LDFLAGS) -o $@ $^ $(CUDA_LIBS)

$(BUILD)/obj/%.o: %.cu
	@mkdir -p $(@D)
	$(NVCC) -Iexecutor -std=c++17 -O3 -lineinfo $(CUDA_ARCHS) $(if $(WERROR),-Werror all-warnings) \
		-ccbin $(lastword $(CXX)) -Wno-deprecated-gpu-targets -Xcompiler -fPIC,-Wall,-Wextra -MMD -MP -c -o $@ $<

# Every entry of a dense matrix passes through these sums.
$(call objects,$(addprefix executor/jobs/linear/matrix/,patches.c sketch.c)): FILE_CFLAGS = -ffp-contract=fast
$(call objects,executor/backend/cpu/absorb_thin.c): FILE_CFLAGS = -ffp-contract=fast
