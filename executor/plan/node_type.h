/* What one job may ask of one kind of node in one partition, with one GPU type. */
#ifndef MATFIT_PLAN_NODE_TYPE_H
#define MATFIT_PLAN_NODE_TYPE_H

#include "base/slurm_text.h"

#include <stdint.h>

/* Slurm's trackable resources. A CPU is a hardware thread, and memory is in bytes. */
enum tres { TRES_CPU, TRES_MEM, TRES_GPU, TRES_NODE, TRES_BILLING, TRES_COUNT };

/* A partition's TRESBillingWeights. Without them, Slurm bills 1 for each CPU. */
struct billing {
    bool has_weights;
    bool largest_only; /* PriorityFlags=MAX_TRES: the largest term, not the sum */
    double weights[TRES_BILLING];
};

/* Zero stands for no limit, and for an unknown size. */
struct node_type {
    char partition[NAME_BYTES];
    uint64_t mem_bytes;
    int cpus;                 /* physical cores, as everywhere in a plan */
    uint64_t max_mem_per_cpu; /* for a core; the plan asks for enough cores to respect it */
    uint64_t scratch_bytes;   /* TmpDisk */
    double max_seconds;
    int gpus;
    char gpu_type[NAME_BYTES]; /* empty for an untyped gres */
    int nodes;                 /* how many such nodes; 0 counts as 1 */

    /* Slurm's CPUs in a core, and how many of them -c counts: fewer under --threads-per-core. */
    int threads, threads_asked;
    bool exclusive;     /* a job gets every core and GPU */
    bool mem_untracked; /* RealMemory is not configured, so Slurm refuses any --mem */
    bool gpus_unusable; /* this installation has no kernels for them */
    struct {
        int cpus, gpus; /* GPUs of every type */
        uint64_t mem_bytes;
    } whole; /* the node itself, before any limit */

    struct billing billing;
    /* On a job's total over its nodes. */
    double max_billing, max_minutes[TRES_COUNT], least[TRES_COUNT];
};

static inline int node_threads(const struct node_type *node_type)
{
    return node_type->threads ? node_type->threads : 1;
}

/* The --cpus-per-task that gives that many cores. */
static inline int node_cpus_per_task(const struct node_type *node_type, int cores)
{
    return node_type->threads_asked ? cores * node_type->threads_asked : cores;
}

#endif
