/* A kind of job is a layout, a cost and a run behind one table. */
#ifndef MATFIT_JOBS_JOB_H
#define MATFIT_JOBS_JOB_H

#include "backend/backend.h"
#include "base/arena.h"
#include "base/ranks.h"
#include "matrix/ingest/inputs.h"
#include "spec/spec.h"
#include "store/checkpoint.h"

#include <jansson.h>

/* A node's speeds, per second. Flop rates are for large double gemm. */
struct rates {
    double core_flops;
    double core_memory_bytes, node_memory_bytes;
    double core_parse_bytes;
    double input_read_bytes;
    double scratch_read_bytes, scratch_write_bytes;
    double gpu_flops, gpu_single_flops, gpu_memory_bytes;
    double link_bytes, pin_bytes;
    double network_bytes;
};

/* What a job may use on one node. The byte counts bound its arena; the planner has already set
 * aside the process's own overheads, the CUDA context and the hooks. */
struct budget {
    int cpus, gpus, nodes;
    uint64_t host_bytes;
    uint64_t device_bytes; /* on each GPU */
    struct rates rates;
};

/* The method and blocking that a job uses within a budget. */
struct fit {
    int cpus, gpus, nodes; /* as in the budget */
    int64_t chunks;
    double flops;
    double seconds;         /* predicted, after ingest */
    double disk_seconds;    /* the part of that spent waiting for the disk */
    uint64_t spilled_bytes; /* held on disk or read again, which more memory would hold */
    uint64_t output_bytes;  /* of panels in the output folder, as a checkpoint or kept; all nodes */
    double disk_bytes, link_bytes, network_bytes; /* traffic on each node; 0 where not modelled */
    bool shares_rows;    /* each node reads only its source_share of the matrix */
    bool sums_rows;      /* ingest sums the matrix's rows into a Gram matrix, and keeps none */
    char method[160];    /* for people: "left-looking LU, 6 slabs of 2048 columns" */
    int variant;         /* which of the kind's methods, where it has several */
    int64_t choices[12]; /* room for a struct of the method's own */
};

/* Defines name(fit), which gives the fit's choices as a `struct name` of int64_t members. */
#define FIT_CHOICES(name)                                                                          \
    static inline struct name *name(const struct fit *fit)                                         \
    {                                                                                              \
        _Static_assert(sizeof(struct name) <= sizeof fit->choices, "too many choices");            \
        return (struct name *)fit->choices;                                                        \
    }

struct job {
    const struct spec *spec;
    const struct inputs *inputs;
    const struct job_kind *kind;
    enum element type; /* of the result */
    int64_t rows, cols;
    int max_gpus, max_nodes; /* the most it can use */
    bool estimated;          /* its own analysis is an estimate */
    bool serves;             /* its kept factors are loaded for a command, with no plan */
    void *model;             /* the kind's own, from malloc */
};

struct run {
    struct arena *arena;
    struct device *cpu;
    struct device **devices; /* the fit's GPUs; with none, the CPU alone */
    const char *scratch_dir; /* private, removed afterwards */
    const char *stage_dir;   /* on success, what is in it moves to the output folder */
    struct checkpoint *checkpoint;
    struct ranks *ranks; /* NULL on one node */
    json_t *result;      /* becomes `result` in report.json */
};

/* Where heavy analysis may work: only in a run, after ingest. */
struct analysis_room {
    const char *scratch_dir;
    uint64_t host_bytes;
    int cpus;
    struct ranks *ranks; /* with them, preparing is collective */
};

/* What the context and libraries take with one GPU. Measured with CUDA 13 on H100 and H200. */
struct cuda_overhead {
    uint64_t host_bytes, device_bytes;
};

struct job_kind {
    /* Checks the inputs' shapes against each other, and fills the job. `room` is NULL on a login
     * node, where it must stay light. A kind may hand over by setting job->kind and preparing that.
     */
    int (*prepare)(struct job *job, const struct analysis_room *room);
    /* The fastest fit within the budget, or the leanest when none is: the caller lays it out to
     * see. It takes microseconds to a millisecond, since the planner searches with it. */
    void (*fit)(const struct job *job, const struct budget *budget, struct fit *fit);
    /* Every phase after ingest, against a counting arena, by the routines that run uses. */
    void (*layout)(const struct job *job, const struct fit *fit, struct arena *arena);
    /* Its time counts as computing. With nothing to save, it stops by STATUS_MUST_STOP. */
    int (*run)(const struct job *job, const struct fit *fit, struct run *run);
    /* Optional: more facts for the plan, added to a JSON object. */
    void (*describe)(const struct job *job, const struct fit *fit, json_t *details);
    /* Optional: frees what the model holds. */
    void (*release)(struct job *job);
    /* For a kind that can use GPUs. */
    struct cuda_overhead (*cuda_overhead)(const struct job *job);
    /* Optional: a lower bound on the size of its results, to find a full disk early. */
    uint64_t (*result_bytes)(const struct job *job);
    /* Optional, asked of job_kind_of(spec): whether sizing the job takes an analysis_room. */
    bool (*needs_analysis)(const struct spec *spec, const struct inputs *inputs);
    /* Optional: puts what preparing worked out where later plans find it. */
    int (*save_analysis)(const struct job *job, bool *saved);
};

extern const struct job_kind multilogreg_job, linear_job;

/* The kind that prepares the spec's job, before any handing over. */
const struct job_kind *job_kind_of(const struct spec *spec);

/* The job as its spec and inputs give it, not yet prepared. */
struct job job_of(const struct spec *spec, const struct inputs *inputs);
/* Picks the kind and prepares it. Release the job whether or not that worked. */
int job_prepare(struct job *job, const struct spec *spec, const struct inputs *inputs,
                const struct analysis_room *room);
void job_release(struct job *job);

/* The least budget that holds the fit's layout. It has no rates. */
struct budget job_needs(const struct job *job, const struct fit *fit);
/* Whether the fit's layout is within the budget. */
bool job_fits(const struct job *job, const struct fit *fit, const struct budget *budget);

/* Sets one of the fit's choices to the largest value in [least, most] that fits, or to `least`.
 * The layout must grow with that choice. Returns whether it fits. */
bool job_grow_choice(const struct job *job, struct fit *fit, const struct budget *budget,
                     int64_t *choice, int64_t least, int64_t most);

#endif
