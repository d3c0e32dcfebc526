/* Eliminating one front: assemble it, reduce it to a triangle, and store what comes out. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_QR_FRONT_H
#define MATFIT_JOBS_LINEAR_SPARSE_QR_FRONT_H

#include "jobs/linear/sparse/qr/factors.h"

/* Columns in one update. */
enum { LEAST_UPDATE_COLS = 48, CPU_UPDATE_COLS = 384, GPU_UPDATE_COLS = 8192 };

/* What all threads share. They work on different rows. */
struct elimination {
    struct qr_factors *factors;
    struct csr matrix;      /* M, scaled and stretched, with places for columns */
    struct view carried;    /* right-hand sides that go along; it may have no columns */
    int32_t *row_positions; /* of M's rows, in the front that holds them */
};

/* A front in memory. Once reduced, `matrix` holds each panel's V where its block of R belongs. */
struct dense_front {
    const struct front *front;
    struct view matrix; /* with the carried columns last */
    struct view t, r;   /* each panel's, side by side */
};

struct front_gpu {
    struct device *device; /* NULL for none */
    int least_class;       /* of the fronts that it takes */
    int64_t slab_entries;
    void *slab, *squares, *earlier_panel, *update_work;
    struct workspace panel_work;
};

struct pivot {
    double size;
    int64_t place;
};

/* Where one thread, or a team of them, eliminates fronts. */
struct front_workspace {
    int threads;
    void *front;       /* of workspace_front_bytes */
    char *update_work; /* workspace_work_bytes for each thread */
    uint64_t work_bytes;
    struct front_gpu gpu;
    struct checkpoint *checkpoint; /* optional: a front is dropped when the run must stop */

    struct paged_file *r, *h;
    /* Stacks of waiting blocks, each an upper trapezoid packed by columns. */
    struct paged_file *small_blocks, *large_blocks;
    int large_class;

    struct pivot weakest;
    double log_abs_det, det_angle; /* of its fronts' reflectors and pivots; NaN if not known */
};

/* A thread costs memory, so a small problem starts fewer than it could. */
static inline int qr_threads(const struct analysis *analysis, int cpus)
{
    return (int)min64(cpus, 2 + (int64_t)(analysis->flops / 3e9));
}

/* How many of a panel's `cols` trailing columns a thread updates at a time. */
static inline int64_t update_cols(int64_t cols, int threads)
{
    int64_t share = threads > 1 ? round_up(divide_up(cols, 2 * threads), 24) : cols;
    return min64(max64(share, LEAST_UPDATE_COLS), CPU_UPDATE_COLS);
}

uint64_t workspace_front_bytes(struct front_room room, enum element type, int64_t carried);
uint64_t workspace_work_bytes(struct front_room room, enum element type, int64_t carried);

struct paged_file *workspace_stack(const struct front_workspace *workspace,
                                   const struct front *front);

/* STATUS_MUST_STOP leaves everything as it was. */
int front_eliminate(const struct elimination *shared, struct front_workspace *workspace,
                    int64_t index);

int front_reduce_on_cpu(const struct qr_factors *factors, const struct front_workspace *workspace,
                        const struct dense_front *dense);
int front_reduce_on_gpu(const struct qr_factors *factors, const struct front_workspace *workspace,
                        const struct dense_front *dense);

/* Without a slab as large as the front, that goes through the GPU in several. */
struct front_gpu front_gpu_take(struct arena *arena, const struct analysis *analysis,
                                int64_t carried, int64_t slab_entries);

#endif
