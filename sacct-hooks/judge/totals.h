/* Sums over many runs, and how close their plans came. */
#ifndef MATFIT_JUDGE_TOTALS_H
#define MATFIT_JUDGE_TOTALS_H

#include "accounting/run.h"

struct total {
    const char *name;
    const struct job_run *worst; /* the first of its runs, whose `next` leads to the others */
    double runs, completed, bill, waste;
    double seconds, limit_seconds; /* of those that ended and had a limit */
    double most_mem, most_mem_asked, longest, longest_limit;
    double hours[RESOURCES];
    /* Over the runs that were measured; NAN when none was. */
    double measured_hours[RESOURCES], idle_hours[RESOURCES];
};

extern const char *const GROUPING_NAMES[GROUPINGS];

struct quantiles {
    double count, least, low, median, high, most; /* low and high leave a tenth outside each */
};

struct review_totals {
    struct total all;
    struct total *groups[GROUPINGS]; /* the most wasteful first */
    json_t *keys[GROUPINGS];         /* which hold their names */
    size_t group_counts[GROUPINGS];
    struct quantiles mem_peak, elapsed;         /* of the runs that have ended */
    struct quantiles mem_to_plan, time_to_plan; /* of matfit's finished runs */
    double over_plan;
};

int totals_find(struct review_totals *totals, struct runs *runs);
void totals_free(struct review_totals *totals);

double total_efficiency(const struct total *total, enum resource resource);
double total_time_efficiency(const struct total *total);

#endif
