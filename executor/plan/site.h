/* The site file: what an admin tells matfit about a cluster. docs/planning.md lists its keys. */
#ifndef MATFIT_PLAN_SITE_H
#define MATFIT_PLAN_SITE_H

#include "jobs/job.h"
#include "plan/givens.h"

#include <limits.h>

enum { SITE_LIST_MAX = 64, SITE_PARTITIONS_MAX = 512, MAX_HOOKS = 8, MAX_HOOK_WORDS = 16 };

struct gpu_type {
    const char *name;
    uint64_t mem_bytes;
    double flops, single_flops, memory_bytes, link_bytes; /* per second */
    double start_seconds;                                 /* to start CUDA and make a context */
    bool is_slice;                                        /* MIG: a job can use only one */
    int capability; /* NVIDIA's, as 70 for 7.0; 0 when unknown, and -1 for another maker's card */
    enum { USABLE_IF_BUILT, USABLE, UNUSABLE } usable; /* the site file's word */
    bool known;                                        /* false: a small card is assumed */
};

/* An entry of `partitions`. Zero where there is no cap. */
struct site_partition {
    const char *name;
    bool offered; /* `offer`, true unless set: may be picked when the user gives no -p */
    uint64_t max_mem;
    int max_cpus, max_gpus;
    double max_seconds;
    const char *gpu;    /* the type behind an untyped gres, or NULL */
    struct rates rates; /* its own, over the site's */
    bool calibrated;
};

/* `routed`: whether job_submit picks the partition of a job that names none. */
enum site_routing { ROUTES_UNKNOWN, ROUTES_EVERY_JOB, ROUTES_NO_JOB };

struct site {
    const char *path; /* NULL when there is no site file */
    struct rates rates;
    bool calibrated;
    struct gpu_type gpu_types[SITE_LIST_MAX];
    int gpu_type_count;
    struct site_partition partitions[SITE_PARTITIONS_MAX];
    int partition_count;
    json_t *nodes;                      /* as from site_nodes_read */
    const char *scratch[SITE_LIST_MAX]; /* folders, best first; $VARIABLES are not expanded yet */
    int scratch_count;
    uint64_t headroom_bytes; /* `headroom`: asked for and left unused */
    double planning_seconds; /* the most that a submission may take */
    double cache_seconds;    /* `node_cache_seconds`: how long node shapes are remembered */
    double time_factor;      /* --time over the prediction; 0 leaves it to the planner */
    bool advise_only;
    enum site_routing routing;
    bool multi_node; /* the nodes have the MPI module; by default, whether this host has */
    const char *hooks[MAX_HOOKS][MAX_HOOK_WORDS + 1]; /* each an argv, ended by NULL */
    int hook_count;
    double hook_timeout_seconds;
    uint64_t hook_mem_bytes;        /* what one of the site's hooks may take */
    double record_interval_seconds; /* the longest gap between records; 0: start and exit only */
    struct document *document;
};

/* With a NULL path: $MATFIT_SITE, else etc/matfit/site.yaml of this installation, else
 * /etc/matfit/site.yaml, else the defaults. Free it whether or not that worked. */
int site_load(struct site *site, const char *path);
void site_free(struct site *site);

/* NULL when the site file does not list it. */
const struct site_partition *site_partition(const struct site *site, const char *name);

/* The keys under `rates`, in the order of their fields. */
struct rate_key {
    const char *name;
    size_t offset;
};
extern const struct rate_key RATE_KEYS[];

/* A gres type or a card's own name, from the site file or the built-in table. */
struct gpu_type site_gpu_type(const struct site *site, const char *name);

/* The oldest compute capability that this host's CUDA module has kernels for; INT_MAX when there is
 * no module. It is read from the file, which is not loaded. */
int cuda_least_capability(void);
bool gpu_type_is_usable(struct gpu_type type, int least_capability);

#endif
