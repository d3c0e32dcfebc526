/* NVML's view of the cards that the process tree uses. NAN stands for unknown. */
#ifndef MATFIT_REPORT_GPUS_H
#define MATFIT_REPORT_GPUS_H

#include "base/arena.h"
#include "report/tree.h"

struct gpu_usage {
    struct nvml_device *handle;
    char uuid[48], name[96];
    double busy_seconds, joules, first_millijoules, energy_due;
    double mem_peak, mem_total;
    double mem_of_others; /* while it waits */
    bool mem_is_own;      /* the tree's, not the whole card's */
};

struct gpus {
    struct gpu_usage cards[MAX_DEVICES];
    int count;
    /* On a machine that others use too, a card counts once the tree has memory on it. Until then
     * it waits after the first `count`. */
    bool are_shared;
    int waiting;
    bool tried;
};

/* Finds the first `count` CUDA devices, once. It does nothing until CUDA has been started. */
void gpus_attach(struct gpus *gpus, int count);

/* The same for another program's: those of CUDA_VISIBLE_DEVICES, or else NVML's first. */
void gpus_attach_visible(struct gpus *gpus, int count);

/* `seconds` have passed since the sample before. The energy is up to date only after the last. */
void gpus_sample(struct gpus *gpus, double seconds, const struct tree *tree, bool is_last);

/* The mean over the cards. */
double gpus_busy_seconds(const struct gpus *gpus);

#endif
