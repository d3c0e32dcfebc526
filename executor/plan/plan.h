/* Choosing a job's cores, GPUs, memory and chunks: for a request to Slurm, or inside an
 * allocation. */
#ifndef MATFIT_PLAN_PLAN_H
#define MATFIT_PLAN_PLAN_H

#include "base/address_space.h"
#include "jobs/job.h"
#include "plan/allocation.h"
#include "plan/givens.h"
#include "plan/node_type.h"
#include "plan/site.h"
#include "plan/storage.h"

#include <stdio.h>

/* `job` and `site` are borrowed. The job may be prepared after planner_for, and again later. */
struct planner {
    const struct job *job;
    const struct spec *spec;
    const struct site *site;
    struct givens givens;
    struct storage storage;
};

/* The spec's `resources` fill in what `givens` leaves open. */
struct planner planner_for(const struct job *job, const struct spec *spec, const struct site *site,
                           const struct givens *givens);

/* Memory that lies outside the arena. */
struct overhead {
    const char *name;
    enum space space;
    uint64_t bytes;
};

enum { MAX_OVERHEADS = 16 };

/* A time limit is too short unless it holds the prediction this many times. */
#define DEADLINE_MARGIN 1.3

struct plan {
    struct planner planner;
    struct node_type node_type; /* the one chosen, or the allocation */
    int node_type_index;        /* -1 for an allocation */
    bool in_slurm;
    bool is_routed;         /* job_submit picks its partition, which the request must not name */
    bool assumes_fast_disk; /* only while the cores that feed a card are being chosen */
    uint64_t gpu_free_bytes, excess_bytes; /* as in the allocation */
    uint64_t limit_bytes;                  /* the cap that it had to fit */
    struct address_space address_space;    /* of the allocation */

    int cpus, gpus, nodes;  /* CPUs, GPUs and bytes are per node */
    uint64_t mem_bytes;     /* the whole process tree's bound and the reserve, in whole MiB */
    uint64_t min_mem_bytes; /* the least that runs, with the givens */
    uint64_t gpu_mem_bytes, scratch_bytes;
    uint64_t reserve_bytes; /* the part of mem_bytes left to others: reserve and headroom */
    uint64_t arena_limit;   /* for arena_init_real */
    double seconds;         /* predicted, ingest included */
    double ingest_seconds;
    double limit_seconds; /* for --time: errs long, includes the reserve, within max_seconds */
    bool estimated, calibrated;
    char reason[256];       /* why this device */
    char nodes_reason[128]; /* empty when only one number of nodes was possible */

    struct budget budget;
    struct fit fit;
    struct arena arena; /* counting */
    struct overhead overheads[MAX_OVERHEADS];
    int overhead_count;
};

/* The least request that is fast. Earlier node types win ties. The site's per-partition caps are
 * applied here. STATUS_NO_FIT names the minimum and the limit in the way. */
int plan_for_request(struct plan *plan, const struct planner *planner,
                     const struct node_type *node_types, int count);

/* Inside Slurm, or with a memory given, the fastest fit; elsewhere the least that is fast. On
 * STATUS_NO_FIT, the plan is the leanest one. */
int plan_for_allocation(struct plan *plan, const struct planner *planner,
                        const struct allocation *allocation);

/* The same job with other givens, on a node like the plan's that has all it wants. With no memory
 * given it is the least that is fast. False, with no failure recorded, when it does not fit. */
bool plan_what_if(struct plan *other, const struct plan *plan, const struct givens *givens);

/* Whether Slurm's TmpDisk and --tmp speak of this job's scratch folder. */
bool plan_uses_tmp_disk(const struct plan *plan);

json_t *plan_json(const struct plan *plan);
/* What the user could change to ask for less, or NULL. */
const char *plan_hint(const struct plan *plan);
void plan_print(const struct plan *plan, FILE *to);

#endif
