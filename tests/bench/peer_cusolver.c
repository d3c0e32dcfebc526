/* cuSOLVER on a matrix that is whole on the card. Prints one JSON object.
 * Usage: peer_cusolver getrf N | geqrf ROWS COLS | gesv N | zgetrs N
 * The matrix is random and starts in pinned memory. */
#include "base/random.h"

#include <cuda_runtime_api.h>
#include <cusolverDn.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define CHECK(call) check((int)(call), #call)

static cusolverDnHandle_t solver;
static int *info;

static void check(int status, const char *call)
{
    if (status) {
        fprintf(stderr, "status %d from %s\n", status, call);
        exit(1);
    }
}

static double now(void)
{
    CHECK(cudaDeviceSynchronize());
    return omp_get_wtime();
}

static void *on_card(size_t bytes)
{
    void *data = NULL;
    CHECK(cudaMalloc(&data, bytes ? bytes : 1));
    return data;
}

static double *pinned_random(int64_t count)
{
    double *values = mmap(NULL, count * sizeof *values, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(values == MAP_FAILED);
    madvise(values, count * sizeof *values, MADV_HUGEPAGE);
#pragma omp parallel for
    for (int64_t index = 0; index < count; index++)
        values[index] = 2 * random_unit(0, index) - 1;
    CHECK(cudaHostRegister(values, count * sizeof *values, 0));
    return values;
}

static double copy_in(void *card, const void *host, size_t bytes)
{
    double start = now();
    CHECK(cudaMemcpy(card, host, bytes, cudaMemcpyHostToDevice));
    return now() - start;
}

static double factor(int is_qr, cudaDataType type, int64_t rows, int64_t cols, void *a, void *extra)
{
    size_t bytes = 0, host_bytes = 0;
    CHECK(is_qr ? cusolverDnXgeqrf_bufferSize(solver, NULL, rows, cols, type, a, rows, type, extra,
                                              type, &bytes, &host_bytes)
                : cusolverDnXgetrf_bufferSize(solver, NULL, rows, cols, type, a, rows, type, &bytes,
                                              &host_bytes));
    void *work = on_card(bytes), *host = malloc(host_bytes + 1);
    double start = now();
    CHECK(is_qr ? cusolverDnXgeqrf(solver, NULL, rows, cols, type, a, rows, type, extra, type, work,
                                   bytes, host, host_bytes, info)
                : cusolverDnXgetrf(solver, NULL, rows, cols, type, a, rows, extra, type, work,
                                   bytes, host, host_bytes, info));
    double seconds = now() - start;
    CHECK(cudaFree(work));
    free(host);
    return seconds;
}

static void time_factoring(int is_qr, int64_t rows, int64_t cols)
{
    size_t bytes = rows * cols * sizeof(double);
    double *host = pinned_random(rows * cols);
    void *a = on_card(bytes), *extra = on_card(cols * sizeof(double));
    /* A smaller matrix first loads the kernels. */
    copy_in(a, host, bytes / 16);
    factor(is_qr, CUDA_R_64F, rows / 4, cols / 4, a, extra);
    double copying = copy_in(a, host, bytes);
    double seconds = factor(is_qr, CUDA_R_64F, rows, cols, a, extra);
    printf("{\"copy\": %g, \"factor\": %g}\n", copying, seconds);
}

static double refine(cusolverDnIRSParams_t params, int n, void *a, void *b, void *x, int *steps)
{
    cusolverDnIRSInfos_t infos;
    size_t bytes = 0;
    CHECK(cusolverDnIRSInfosCreate(&infos));
    CHECK(cusolverDnIRSXgesv_bufferSize(solver, params, n, 1, &bytes));
    void *work = on_card(bytes);
    double start = now();
    CHECK(cusolverDnIRSXgesv(solver, params, infos, n, 1, a, n, b, n, x, n, work, bytes, steps,
                             info));
    double seconds = now() - start;
    CHECK(cudaFree(work));
    return seconds;
}

/* The faster of its two tensor-core modes. Negative steps mean that it fell back to double. */
static void time_mixed(int n)
{
    static const cusolverPrecType_t lowest[] = {CUSOLVER_R_TF32, CUSOLVER_R_16F};
    size_t bytes = (size_t)n * n * sizeof(double);
    double *host = pinned_random((int64_t)n * n), best = 1e9, copying = 0;
    void *a = on_card(bytes), *b = on_card(n * sizeof(double)), *x = on_card(n * sizeof(double));
    int steps = 0, best_steps = 0;
    copy_in(b, host + 1, n * sizeof(double));
    for (int mode = 0; mode < 2; mode++) {
        cusolverDnIRSParams_t params;
        CHECK(cusolverDnIRSParamsCreate(&params));
        CHECK(cusolverDnIRSParamsSetSolverPrecisions(params, CUSOLVER_R_64F, lowest[mode]));
        CHECK(cusolverDnIRSParamsSetRefinementSolver(params, CUSOLVER_IRS_REFINE_GMRES));
        CHECK(cusolverDnIRSParamsSetMaxIters(params, 200));
        copy_in(a, host, bytes / 16);
        refine(params, n / 4, a, b, x, &steps);
        copying = copy_in(a, host, bytes);
        double seconds = refine(params, n, a, b, x, &steps);
        if (seconds < best)
            best = seconds, best_steps = steps;
    }
    printf("{\"copy\": %g, \"solve\": %g, \"steps\": %d}\n", copying, best, best_steps);
}

/* Each solve depends on the last, so the vector crosses the link both ways. */
static void time_solves(int64_t n)
{
    enum { SOLVES = 300 };
    size_t vector_bytes = 2 * n * sizeof(double);
    double *host = pinned_random(2 * n * n), start = 0, alone = 0;
    void *a = on_card(n * vector_bytes), *b = on_card(vector_bytes),
         *pivots = on_card(n * sizeof(int));
    int entries;
    copy_in(a, host, n * vector_bytes);
    CHECK(cusolverDnZgetrf_bufferSize(solver, n, n, a, n, &entries));
    CHECK(
        cusolverDnZgetrf(solver, n, n, a, n, on_card(2 * sizeof(double) * entries), pivots, info));
    for (int solve = -1; solve < SOLVES; solve++) {
        if (!solve)
            start = now(), alone = 0;
        copy_in(b, host, vector_bytes);
        double before = now();
        CHECK(cusolverDnZgetrs(solver, CUBLAS_OP_N, n, 1, a, n, pivots, b, n, info));
        alone += now() - before;
        CHECK(cudaMemcpy(host + 2 * n, b, vector_bytes, cudaMemcpyDeviceToHost));
    }
    printf("{\"solve\": %g, \"with_copies\": %g}\n", alone / SOLVES, (now() - start) / SOLVES);
}

int main(int argc, char **argv)
{
    int64_t rows = argc > 2 ? strtoll(argv[2], NULL, 10) : 0;
    CHECK(cusolverDnCreate(&solver));
    info = on_card(sizeof *info);
    if (argc == 3 && !strcmp(argv[1], "getrf"))
        time_factoring(0, rows, rows);
    else if (argc == 4 && !strcmp(argv[1], "geqrf"))
        time_factoring(1, rows, strtoll(argv[3], NULL, 10));
    else if (argc == 3 && !strcmp(argv[1], "gesv"))
        time_mixed((int)rows);
    else if (argc == 3 && !strcmp(argv[1], "zgetrs"))
        time_solves(rows);
    else
        return 2;
    return 0;
}
