/* NVML's view of the cards that this process has opened. NAN stands for unknown. */
#ifndef MATFIT_REPORT_GPUS_H
#define MATFIT_REPORT_GPUS_H

#include "base/arena.h"

struct gpu_usage {
    struct nvml_device *handle;
    char uuid[48], name[96];
    double busy_seconds, joules, first_millijoules;
    double mem_peak, mem_total;
    bool mem_is_own; /* this process's, not the whole card's */
};

struct gpus {
    struct gpu_usage cards[MAX_DEVICES];
    int count;
    bool tried;
};

/* Finds the first `count` CUDA devices, once. It does nothing until CUDA has been started. */
void gpus_attach(struct gpus *gpus, int count);

/* `seconds` have passed since the last sample. */
void gpus_sample(struct gpus *gpus, double seconds);

/* The mean over the cards. */
double gpus_busy_seconds(const struct gpus *gpus);

#endif
