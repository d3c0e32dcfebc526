/* Everything measured in a run, and its form in report.json. */
#ifndef MATFIT_REPORT_MEASURED_H
#define MATFIT_REPORT_MEASURED_H

#include "base/json.h"
#include "base/meter.h"
#include "report/gpus.h"
#include "report/peers.h"
#include "report/timeline.h"
#include "report/tree.h"
#include "report/usage.h"

struct measured {
    /* From the plan; zero before there is one. */
    int cpus, gpu_count;
    double peak_flop_rate, mem_limit;
    char scratch_dir[PATH_MAX];

    struct meter_reading meter;
    struct tree tree;
    struct peers peers;
    struct rapl rapl;
    struct page_cache cache;
    struct gpus gpus;
    struct timeline timeline;
    double scratch_peak;
    double own_cpu_seconds; /* what the sampling costs */
};

/* `is_foreign`: of a command that tells the meters nothing itself. */
void measured_start(struct measured *measured, bool is_foreign);
void measured_sample(struct measured *measured, bool is_last);

/* Shares of the wall time, from 0 to 1, or NAN. */
double measured_cpu_utilization(const struct measured *measured);
double measured_gpu_utilization(const struct measured *measured);

json_t *measured_json(const struct measured *measured);

#endif
