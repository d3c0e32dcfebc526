/* A MUMPS instance of any element type. Arrays are indexed as in its manual, from 1. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_MUMPS_MUMPS_H
#define MATFIT_JOBS_LINEAR_SPARSE_MUMPS_MUMPS_H

#include "jobs/linear/sparse/analysis.h"
#include "jobs/linear/sparse/mumps/protocol.h"

enum mumps_job {
    MUMPS_END = -2,
    MUMPS_BEGIN = -1,
    MUMPS_ANALYSE = 1,
    MUMPS_FACTOR = 2,
    MUMPS_SOLVE = 3,
    MUMPS_SAVE = 7,
    MUMPS_RESTORE = 8,
};

/* Of ICNTL. */
enum mumps_control {
    CONTROL_ERROR_STREAM = 1,
    CONTROL_NEWS_STREAM = 3,
    CONTROL_PRINT_LEVEL = 4,
    CONTROL_MATCHING = 6,
    CONTROL_ORDERING = 7,
    CONTROL_SCALING = 8,
    CONTROL_UNTRANSPOSED = 9,
    CONTROL_ROOT_WITHOUT_SCALAPACK = 13,
    CONTROL_SPARE_PERCENT = 14,
    CONTROL_DISTRIBUTION = 18,
    CONTROL_OUT_OF_CORE = 22,
    CONTROL_MEGABYTES = 23,
    CONTROL_FIND_NULL_PIVOTS = 24,
    CONTROL_NULL_VECTOR = 25,
    CONTROL_RHS_AT_ONCE = 27,
    CONTROL_DETERMINANT = 33,
    CONTROL_SYMBOLIC_METHOD = 58,
    CONTROL_TREE_THREADS = 48,
};

/* Of INFOG. */
enum mumps_fact {
    FACT_ERROR = 1,
    FACT_DETAIL = 2,
    FACT_LARGEST_FRONT = 5,
    FACT_NEGATIVE_PIVOTS = 12,
    FACT_DELAYED_PIVOTS = 13,
    FACT_IN_CORE_MEGABYTES = 16,
    FACT_FACTOR_ENTRIES = 20, /* negative: millions */
    FACT_STATIC_PIVOTS = 25,
    FACT_OUT_OF_CORE_MEGABYTES = 26,
    FACT_NULL_PIVOTS = 28,
    FACT_DETERMINANT_EXPONENT = 34,
};

enum { MUMPS_MEGABYTE = 1000000, MUMPS_SINGULAR = -10, MUMPS_INDEFINITE = -40 };

/* Entries in each of the buffers through which ranks exchange their shares. */
enum { MUMPS_EXCHANGE_ENTRIES = 10000 };

struct triplets {
    struct analysis_request shape;
    int32_t *rows, *columns; /* from 1 */
    void *values;
};

static inline int64_t lu_zero_count(const struct analysis *analysis)
{
    return (int64_t)(analysis->tables_bytes / sizeof(struct position)) - analysis->rows;
}

/* The arrays must have room for them. */
static inline void triplets_add_zeros(struct triplets *matrix, const struct position *zeros,
                                      int64_t count)
{
    view_zero(view_rows(view_of(matrix->values, matrix->shape.type, matrix->shape.nnz + count, 1),
                        matrix->shape.nnz, count));
    for (int64_t i = 0; i < count; i++, matrix->shape.nnz++) {
        matrix->rows[matrix->shape.nnz] = zeros[i].row + 1;
        matrix->columns[matrix->shape.nnz] = zeros[i].col + 1;
    }
}

/* There is one instance at a time. */
void mumps_begin(const struct analysis_request *shape);
/* Returns FACT_ERROR, or 0 for a mere warning. */
int mumps_run(enum mumps_job job);

void mumps_control(enum mumps_control control, int value);
int mumps_fact(enum mumps_fact fact);
struct lu_reply mumps_reply(int error);
double mumps_flops(void);
void mumps_use_static_pivots(void);
void mumps_set_null_pivot_size(void);

/* All borrowed. With `places`, counted from 1, MUMPS neither orders nor moves columns. */
void mumps_set_matrix(const struct triplets *matrix, int32_t *places);
/* The same with this rank's entries alone, which shape.nnz counts. */
void mumps_set_share(const struct triplets *share, int32_t *places);
void mumps_set_rhs(struct view rhs);

/* After an analysis, counted from 1: the column that now stands in each place, or NULL when none
 * moved. */
const int32_t *mumps_moved_columns(void);

/* Chooses the ordering, and answers LU_ANALYSE. */
void lu_analyse(struct triplets *matrix);

#endif
