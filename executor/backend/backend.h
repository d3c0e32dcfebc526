/* One table of operations, with a module behind it for the CPU and one for CUDA.
 *
 * Operations are queued on a lane and run in order there; events order work across lanes. The CPU
 * runs each at once. Failures are sticky, and come out of the next wait or finish. Any thread may
 * copy, record and wait; one thread at a time queues the rest. */
#ifndef MATFIT_BACKEND_BACKEND_H
#define MATFIT_BACKEND_BACKEND_H

#include "base/arena.h"
#include "base/view.h"

enum lane {
    LANE_COMPUTE,
    LANE_URGENT, /* compute that goes ahead of LANE_COMPUTE */
    LANE_IN,
    LANE_OUT,
    LANE_COUNT
};

enum transform { PLAIN, ADJOINT };
enum triangle { UPPER, UNIT_LOWER, LOWER };

/* A point on a lane. A zeroed one has already passed. */
struct event {
    struct device *device;
    enum lane lane;
    int64_t serial;
};

struct workspace {
    void *data; /* in device memory */
    uint64_t bytes;
};

/* c = alpha op(a) op(b) + beta c. */
struct gemm {
    double alpha, beta;
    enum transform op_a, op_b;
    struct view a, b, c;
};

enum { MOST_GEMMS = 16 };

struct device {
    const struct backend *ops;
    void *module;
    bool is_host;                   /* it works on host memory, so nothing needs copying to it */
    bool is_serial, is_thread_safe; /* of the CPU's OpenBLAS */
    double start_seconds;           /* what opening it took, once its libraries were read */
    char name[128];
};

struct backend {
    int (*open)(int index, struct device **device);
    /* GPUs only, as far as unpin. */
    void (*close)(struct device *device);
    int (*free_memory)(struct device *device, uint64_t *bytes);
    int (*allocate)(struct device *device, uint64_t bytes, void **data);
    void (*release)(struct device *device, void *data);
    int (*pin)(struct device *device, void *data, uint64_t bytes);
    void (*unpin)(struct device *device, void *data);

    /* The CPU only: threads inside each operation. With 1, several threads may call at once. */
    void (*set_threads)(struct device *device, int threads);
    /* The CPU only, until set_threads: LU's operations are shared by threads that each call a
     * serial OpenBLAS. That suits tall products, beside threads that read and write. */
    void (*set_team)(struct device *device, int threads);

    struct event (*record)(struct device *device, enum lane lane);
    /* Later work on `lane` waits for the event, which may be another device's. */
    void (*after)(struct device *device, enum lane lane, struct event event);
    /* The calling thread, any thread, waits for one of this device's events. */
    int (*wait)(struct device *device, struct event event);
    bool (*passed)(struct device *device, struct event event);
    /* Waits for every lane. */
    int (*finish)(struct device *device);

    /* Between host and device memory in any direction; both views have one type and shape. Within
     * a card, it may also round real doubles to singles. */
    void (*copy)(struct device *device, enum lane lane, struct view to, struct view from);
    /* GPUs only, and within the card. */
    void (*copy_adjoint)(struct device *device, enum lane lane, struct view to, struct view from);
    void (*zero)(struct device *device, enum lane lane, struct view view);

    /* c = alpha op(a) op(b) + beta c. One column goes through gemv. */
    void (*multiply)(struct device *device, enum lane lane, double alpha, enum transform op_a,
                     struct view a, enum transform op_b, struct view b, double beta, struct view c);
    /* The CPU only: up to MOST_GEMMS that do not depend on each other. */
    void (*multiply_all)(const struct gemm *products, int count);
    /* GPUs only: c -= a b in real single precision on tensor cores, to a few bits less. a.cols is a
     * multiple of 8, and the workspace has backend_tensor_bytes. */
    void (*subtract_product)(struct device *device, enum lane lane, struct view a, struct view b,
                             struct view c, struct workspace work);
    /* b = op(a)^-1 b. One column goes through trsv. */
    void (*solve_triangle)(struct device *device, enum lane lane, enum triangle triangle,
                           enum transform op, struct view a, struct view b);

    /* LU with partial pivoting of a panel no wider than tall, of at most MAX_PANEL_WIDTH columns.
     * `pivots` is one row: the first four bytes of entry j hold the int32 row, counted from 0,
     * that was swapped with row j. A zero pivot is left for the caller to find. */
    void (*lu_panel)(struct device *device, enum lane lane, struct view panel, struct view pivots,
                     struct workspace work);
    /* Applies those swaps to the rows of `view`, or with ADJOINT undoes them. */
    void (*swap_rows)(struct device *device, enum lane lane, enum transform op, struct view pivots,
                      struct view view);

    /* Cholesky of such a panel, whose top square is on the diagonal; what lies above the diagonal
     * is undefined. The first four bytes of `failure` get LAPACK's info. */
    void (*cholesky_panel)(struct device *device, enum lane lane, struct view panel,
                           struct view failure, struct workspace work);

    /* Householder QR of such a panel: Q = I - V T V^H. The panel becomes V, its ones and zeros
     * written out; the squares `t` and `r` get T and R, with zeros below the diagonal. */
    void (*qr_panel)(struct device *device, enum lane lane, struct view panel, struct view t,
                     struct view r, struct workspace work);
    /* Replaces the upper triangle on top of `stack` by the R of the whole stack. What lies below
     * that square is destroyed; the square's own lower part is zero before and after. */
    void (*qr_absorb)(struct device *device, enum lane lane, struct view stack,
                      struct workspace work);
};

enum { MAX_PANEL_WIDTH = 1024 };

/* Three halves for each entry of both operands, and some alignment. */
static inline uint64_t backend_tensor_bytes(int64_t rows, int64_t cols, int64_t depth)
{
    return 6 * (uint64_t)depth * (uint64_t)(rows + 64 + cols) + 256;
}

#ifndef __cplusplus
/* For layouts, with no module loaded. The workspace of lu_panel, qr_panel or qr_absorb on a block
 * of up to rows x cols, taken in the memory of `device`. */
struct workspace backend_take_workspace(struct arena *arena, int device, enum element type,
                                        int64_t rows, int64_t cols);

/* The CPU's, beside a GPU or not, for each of `threads`; `bytes` is one thread's. */
struct workspace backend_take_host_workspace(struct arena *arena, enum element type, int64_t cols,
                                             int threads);

/* multiply_all, on any device. */
void backend_multiply_all(struct device *device, enum lane lane, const struct gemm *products,
                          int count);

/* The CPU, loaded at the first call with that many threads at most, and never closed. */
int backend_open_cpu(int threads, struct device **device);

/* The GPU with that index among those granted. The error says why there is none. */
int backend_open_gpu(int index, struct device **device);

/* A symbol of the device's module, such as a job's own kernels; NULL when it has none. */
void *backend_symbol(const struct device *device, const char *name);

/* Lets a real arena allocate on `devices`, an array that must outlive it. */
struct arena_devices backend_arena_devices(struct device **devices);
#endif

#endif
