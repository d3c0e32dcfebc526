/* The three steps of a pass over a tile of rows: scores = X weights, residuals from the scores,
 * and gradient += X^T residuals. Dense rows use gemm for the first and the last. */
#ifndef MATFIT_JOBS_MULTILOGREG_KERNELS_H
#define MATFIT_JOBS_MULTILOGREG_KERNELS_H

#include "backend/backend.h"
#include "jobs/multilogreg/data/chunk.h"

/* The intercept of the padding, which gives it a probability of zero. */
#define PADDING_SCORE (-1e30)

/* What a row's scores turn into. */
enum pass_kind {
    PASS_GRADIENT,        /* probabilities less the label's indicator */
    PASS_LOGGED_GRADIENT, /* the same, noting the range of the scores */
    PASS_HELD_OUT,        /* only the loss counts, and it is the held-out rows' */
    PASS_CURVATURE,       /* the Hessian of its loss times the scores of a direction */
    PASS_PROBABILITIES,   /* on the CPU only; it needs no labels and sums nothing */
};

/* What a pass sums besides the gradient. The baseline's score of zero starts the range. */
struct totals {
    double loss;
    double least_score, greatest_score;
};

/* All of it is in the memory of the device that computes, and of the shape's type. */
struct tile_work {
    struct shape shape;
    struct chunk rows;
    enum pass_kind kind;
    enum lane lane;
    const void *weights, *direction; /* two models */
    const void *intercepts;          /* for the CPU's kernels, in place of the weights' last line */
    void *scores, *slopes;           /* rows x stride: X times each, without the intercepts */
    void *gradient;                  /* a model */
    struct totals *totals;
    void *transposed; /* a GPU's room to order sparse rows by column */
};

/* On a GPU they are queued on the lane, and `score` may leave its work to find_residuals. */
struct kernels {
    void (*score)(struct device *device, const struct tile_work *work, const void *model,
                  void *scores);
    /* Replaces the scores, and adds to the totals and to the gradient of the intercepts. */
    void (*find_residuals)(struct device *device, const struct tile_work *work);
    void (*accumulate)(struct device *device, const struct tile_work *work);
};

/* A GPU orders a chunk's entries by column, up to this many features. */
enum { GPU_MOST_ORDERED_FEATURES = 8192 };

static inline uint64_t gpu_transposed_bytes(const struct shape *shape, int64_t nnz)
{
    bool orders = shape->sparse && shape->features <= GPU_MOST_ORDERED_FEATURES;
    return orders ? nnz * 2 * element_size(shape->type) : 0;
}

#ifndef __cplusplus
struct instruction_set {
    const char *name;
    int vector_bytes;
    struct kernels by_type[2]; /* REAL32, REAL64 */
};

extern const struct instruction_set portable_instructions, avx2_instructions, avx512_instructions;

/* The widest that suits this processor and the stride, or the one that MATFIT_INSTRUCTIONS names.
 */
const struct instruction_set *instruction_set_for(const struct shape *shape);
#endif

#endif
