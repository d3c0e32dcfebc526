# MultiLogReg's inner loops are built once for each instruction set, and chosen at run time.
KERNELS := executor/jobs/multilogreg/kernels
# Optimized under the sanitizers, they take as long to compile as everything else together.
KERNEL_CFLAGS := -ffp-contract=fast $(if $(SANITIZE),-O0)
$(call objects,$(KERNELS)/portable.c): FILE_CFLAGS = $(KERNEL_CFLAGS)
$(call objects,$(KERNELS)/avx2.c): FILE_CFLAGS = $(KERNEL_CFLAGS) -mavx2 -mfma
$(call objects,$(KERNELS)/avx512.c): FILE_CFLAGS = $(KERNEL_CFLAGS) -mavx512dq -mfma

ifeq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
OUTSIDE_EXECUTOR += $(KERNELS)/avx2.c $(KERNELS)/avx512.c
endif

$(MODULES)/backend-cuda.so: $(call objects,$(wildcard executor/jobs/multilogreg/cuda/*.cu))
$(BUILD)/test/backend-stand-in.so: $(call objects,tests/gpu/multilogreg_stand_in.c)
