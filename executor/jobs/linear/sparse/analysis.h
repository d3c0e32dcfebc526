/* What ordering and symbolic analysis say of a sparse matrix: the sizes that a plan needs, and the
 * tables that a run needs. These structs are stored as they are, in saved analyses and kept
 * factors: a change to them or to the tables is a new ANALYSIS_VERSION. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_ANALYSIS_H
#define MATFIT_JOBS_LINEAR_SPARSE_ANALYSIS_H

#include "jobs/job.h"

#include <limits.h>
#include <stddef.h>

enum { ANALYSIS_VERSION = 2 };

/* What marks a checkpoint's state as one method's. */
#define LU_STATE_KEY "lu_tables"
#define QR_STATE_KEY "qr_tables"

/* No spec asks for these. The first is only in analyses of version 1. */
enum { ORDERING_PORD = 100, ORDERING_LEVELS };

/* Class c holds the sizes from 2^c entries up to the next power of two. */
enum { SIZE_CLASSES = 48 };

/* The most that any of a set of fronts needs, in entries. */
struct front_room {
    int64_t entries, rows, cols;
};

struct front_class {
    struct front_room room;
    double flops, entries, reflectors; /* summed */
};

/* QR factors M, which is A, or its adjoint when A is wide, with any dense rows stretched. */
struct qr_sizes {
    int64_t rows, cols, nnz; /* of M */
    int64_t dense_rows, dense_entries;
    int64_t dependent_column; /* its place, from 1, when the pattern alone shows one */
    int64_t fronts;
    int64_t r_entries, h_entries;
    int64_t strip_entries, panel_entries; /* the largest block of each */
    struct front_room room;
    struct front_class classes[SIZE_CLASSES];
    /* Peaks of the waiting blocks, when those of class c and above wait on disk. */
    int64_t waiting_in_memory[SIZE_CLASSES], waiting_on_disk[SIZE_CLASSES];
    /* Small subtrees, which threads take whole. */
    int64_t groups, group_waiting, group_r_entries, group_h_entries;
    struct front_room group_room;
    double group_flops;
};

/* MUMPS's predictions. */
struct lu_sizes {
    uint64_t in_core_bytes, out_of_core_bytes;
};

struct analysis {
    int64_t job; /* enum job_name: the method that it serves */
    int64_t type;
    int64_t ordering; /* the one chosen */
    int64_t rows, cols, nnz;
    uint64_t pattern_hash, tables_hash;
    uint64_t tables_bytes;
    uint64_t heap_peak_bytes, heap_last_bytes; /* of the helper */
    int64_t factor_entries, front_rows, front_cols;
    double flops;
    struct qr_sizes qr;
    struct lu_sizes lu;
    /* Version 1 ends here. With a symmetric structure, the entries and flops are of one triangle,
     * and `lu` is for going on without it. */
    int64_t structure;
    struct lu_sizes symmetric;
    int64_t longest_row;
};

static inline size_t analysis_bytes(int64_t version)
{
    return version == 1 ? offsetof(struct analysis, structure) : sizeof(struct analysis);
}

/* The same ordering, for LU. */
static inline struct analysis analysis_unsymmetric(struct analysis analysis)
{
    if (is_symmetric(analysis.structure)) {
        analysis.factor_entries = 2 * analysis.factor_entries - analysis.rows;
        analysis.flops *= 2;
        analysis.structure = STRUCTURE_GENERAL;
    }
    return analysis;
}

/* What an analysing helper is sent, before the matrix: for QR, its starts and columns. It answers
 * with an analysis and its tables. */
struct analysis_request {
    int64_t rows, cols, nnz;
    enum element type;
    enum ordering ordering;
    enum structure structure; /* when it is symmetric, the matrix is the lower triangle */
    int threads;
};

static inline struct analysis analysis_of(const struct analysis_request *request, enum job_name job)
{
    return (struct analysis){job, request->type, .rows = request->rows, .cols = request->cols,
                             .nnz = request->nnz};
}

enum analysis_origin { ANALYSIS_ESTIMATED, ANALYSIS_COMPUTED, ANALYSIS_SAVED };

struct sparse_model {
    const struct sparse_method *method;
    enum analysis_origin origin;
    bool is_running; /* and so not merely planned */
    struct analysis analysis;
    void *tables;     /* from malloc; only a run has them */
    struct job dense; /* for a budget that the sparse method does not fit; without a kind if none */
    json_t *kept;     /* the layout of kept factors */
};

static inline const struct analysis *job_analysis(const struct job *job)
{
    return &((const struct sparse_model *)job->model)->analysis;
}

struct sparse_method {
    void (*fit)(const struct job *job, const struct budget *budget, struct fit *fit);
    void (*layout)(const struct job *job, const struct fit *fit, struct arena *arena);
    int (*run)(const struct job *job, const struct fit *fit, struct run *run);
};

extern const struct sparse_method sparse_qr, sparse_lu, sparse_reuse;

/* With it, sparse_lu can use several nodes. */
#define MUMPS_MODULE "lib/matfit/mumps-mpi.so"

/* Analyses the job's open input for `method`, within the room. */
int analysis_compute(struct sparse_model *model, const struct job *job, enum job_name method,
                     const struct analysis_room *room);

/* For a login node: a saved analysis, or the same analysis if it is light, or else an estimate. */
int analysis_try(struct sparse_model *model, const struct job *job);

/* Estimates from the structure of the job's open input, within `bytes`. It may put a file in the
 * folder. */
int analysis_survey(struct sparse_model *model, const struct job *job, const char *folder,
                    uint64_t bytes);
/* Estimates from the shape and the half-width of the band, which is 0 if it is not known. */
void analysis_guess(struct sparse_model *model, const struct job *job, double width);

/* The "analyse" phase of a plan, and the tables that it leaves. */
void analysis_layout(const struct job *job, struct arena *arena);
double analysis_seconds(const struct sparse_model *model);

void analysis_describe(const struct sparse_model *model, json_t *facts);

/* Both are false, with no failure, when they find none. The first takes the one saved for this
 * input as it now is. The second reads the open input, and takes any beside it of that pattern. */
bool analysis_load(struct sparse_model *model, const struct job *job, bool with_tables);
bool analysis_load_alike(struct sparse_model *model, const struct job *job, bool with_tables);
int analysis_save(const struct sparse_model *model, const struct job *job, char path[PATH_MAX]);

#endif
