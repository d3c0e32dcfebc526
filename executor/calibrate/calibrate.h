/* Measuring the rates of the cost model, through the code that jobs use. */
#ifndef MATFIT_CALIBRATE_CALIBRATE_H
#define MATFIT_CALIBRATE_CALIBRATE_H

#include "jobs/job.h"

/* What each measurement may take. */
struct effort {
    int cpus;
    uint64_t bytes;
    double seconds;
};

/* Each fills in its own rates. */
int calibrate_cpu(struct rates *rates, struct effort effort, struct device *cpu);
int calibrate_gpu(struct rates *rates, struct effort effort, struct device *gpu);
int calibrate_parsing(struct rates *rates, struct effort effort, const char *folder);
int calibrate_disk(double *read_bytes, double *write_bytes, struct effort effort,
                   const char *folder);

#endif
