#include "backend/cuda/gpu.h"
#include "backend/cuda/kernels.h"
#include "backend/scalar.h"
#include "base/sizes.h"

/* Calls the cuBLAS routine for `type`. Its arguments are void pointers, which suit all four. */
#define BY_TYPE(type, routine, ...)                                                                \
    ((type) == REAL32      ? cublasS##routine(__VA_ARGS__)                                         \
     : (type) == REAL64    ? cublasD##routine(__VA_ARGS__)                                         \
     : (type) == COMPLEX64 ? cublasC##routine(__VA_ARGS__)                                         \
                           : cublasZ##routine(__VA_ARGS__))

static void check_blas(struct device *device, cublasStatus_t status, const char *doing)
{
    if (status != CUBLAS_STATUS_SUCCESS)
        gpu_fail(device, doing, cublasGetStatusString(status));
}

static cublasHandle_t blas_of(struct device *device, enum lane lane)
{
    cudaStream_t stream = cuda_stream(device, lane);
    cublasHandle_t *handle = &gpu_of(device)->lanes[lane].blas;
    if (!*handle) {
        check_blas(device, cublasCreate(handle), "to start cuBLAS");
        check_blas(device, cublasSetStream(*handle, stream), "to start cuBLAS");
    }
    return *handle;
}

static cublasOperation_t operation(enum transform op, enum element type)
{
    return op == PLAIN ? CUBLAS_OP_N : element_is_complex(type) ? CUBLAS_OP_C : CUBLAS_OP_T;
}

void gpu_copy_adjoint(struct device *device, enum lane lane, struct view to, struct view from)
{
    union scalar scalars[] = {scalar_of(to.type, 1), scalar_of(to.type, 0)};
    const void *one = &scalars[0], *zero = &scalars[1];
    check_blas(device,
               BY_TYPE(to.type, geam, blas_of(device, lane), operation(ADJOINT, to.type),
                       CUBLAS_OP_N, to.rows, to.cols, one, from.data, from.stride, zero, to.data,
                       to.stride, to.data, to.stride),
               "to transpose");
}

void gpu_multiply(struct device *device, enum lane lane, double alpha, enum transform op_a,
                  struct view a, enum transform op_b, struct view b, double beta, struct view c)
{
    if (!c.rows || !c.cols)
        return;
    cublasHandle_t blas = blas_of(device, lane);
    union scalar scalars[] = {scalar_of(c.type, alpha), scalar_of(c.type, beta)};
    const void *times = &scalars[0], *plus = &scalars[1];
    int inner = (int)(op_a == PLAIN ? a.cols : a.rows);
    cublasStatus_t status;
    if (c.cols == 1 && op_b == PLAIN && inner > 0)
        status = BY_TYPE(c.type, gemv, blas, operation(op_a, c.type), a.rows, a.cols, times, a.data,
                         a.stride, b.data, 1, plus, c.data, 1);
    else
        status = BY_TYPE(c.type, gemm, blas, operation(op_a, c.type), operation(op_b, c.type),
                         c.rows, c.cols, inner, times, a.data, a.stride, b.data, b.stride, plus,
                         c.data, c.stride);
    check_blas(device, status, "to multiply");
}

void gpu_subtract_product(struct device *device, enum lane lane, struct view a, struct view b,
                          struct view c, struct workspace work)
{
    const int64_t half_bytes = 2, depth = 3 * a.cols, stride = round_up(a.rows, 64);
    char *halves = (char *)work.data + 256;
    struct split_operands split = {work.data, halves, halves + stride * depth * half_bytes, stride};
    cublasHandle_t blas = blas_of(device, lane);
    gpu_split_operands(device, lane, a, b, split);
    cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE);
    check_blas(device,
               cublasGemmEx(blas, CUBLAS_OP_N, CUBLAS_OP_N, (int)c.rows, (int)c.cols, (int)depth,
                            &split.scalars->alpha, split.a, CUDA_R_16F, (int)stride, split.b,
                            CUDA_R_16F, (int)depth, &split.scalars->beta, c.data, CUDA_R_32F,
                            (int)c.stride, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
               "to multiply on tensor cores");
    cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_HOST);
}

void gpu_solve(struct device *device, enum lane lane, cublasFillMode_t half,
               cublasDiagType_t diagonal, enum transform op, struct view a, struct view b)
{
    if (!b.rows || !b.cols)
        return;
    cublasHandle_t blas = blas_of(device, lane);
    union scalar scalar = scalar_of(b.type, 1);
    const void *one = &scalar;
    cublasStatus_t status;
    if (b.cols == 1)
        status = BY_TYPE(b.type, trsv, blas, half, operation(op, b.type), diagonal, b.rows, a.data,
                         a.stride, b.data, 1);
    else
        status = BY_TYPE(b.type, trsm, blas, CUBLAS_SIDE_LEFT, half, operation(op, b.type),
                         diagonal, b.rows, b.cols, one, a.data, a.stride, b.data, b.stride);
    check_blas(device, status, "to solve with a triangle");
}

void gpu_solve_triangle(struct device *device, enum lane lane, enum triangle triangle,
                        enum transform op, struct view a, struct view b)
{
    gpu_solve(device, lane, triangle == UPPER ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER,
              triangle == UNIT_LOWER ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT, op, a, b);
}

void gpu_solve_from_right(struct device *device, enum lane lane, struct view l, struct view b)
{
    if (!b.rows)
        return;
    union scalar scalar = scalar_of(b.type, 1);
    const void *one = &scalar;
    check_blas(device,
               BY_TYPE(b.type, trsm, blas_of(device, lane), CUBLAS_SIDE_RIGHT,
                       CUBLAS_FILL_MODE_LOWER, operation(ADJOINT, b.type), CUBLAS_DIAG_NON_UNIT,
                       b.rows, b.cols, one, l.data, l.stride, b.data, b.stride),
               "to solve with a triangle");
}
