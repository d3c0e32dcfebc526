/* cuSOLVER on a matrix that is whole on the card, and the card's own rates. Prints one JSON object.
 * Usage: peer_cusolver rates | getrf N | geqrf ROWS COLS [FILE OFFSET] | zgetrs N
 * The matrix is random and starts in pinned memory, or is read there from FILE. */
#include "base/random.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>
#include <fcntl.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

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

static double read_file(char *host, size_t bytes, const char *path, off_t offset)
{
    const size_t piece = 4 << 20;
    int fd = open(path, O_RDONLY);
    double start = now();
#pragma omp parallel for
    for (size_t at = 0; at < bytes; at += piece)
        CHECK(pread(fd, host + at, bytes - at < piece ? bytes - at : piece, offset + at) <= 0);
    close(fd);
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

static void time_factoring(int is_qr, int64_t rows, int64_t cols, const char *path, off_t offset)
{
    size_t bytes = rows * cols * sizeof(double);
    double *host = pinned_random(rows * cols);
    void *a = on_card(bytes), *extra = on_card(cols * sizeof(double));
    /* A smaller matrix first loads the kernels; repeating it shows how long that took. */
    double small[2];
    for (int turn = 0; turn < 2; turn++) {
        copy_in(a, host, rows > cols ? bytes / 4 : bytes / 16);
        small[turn] = factor(is_qr, CUDA_R_64F, rows / 4, rows > cols ? cols : cols / 4, a, extra);
    }
    double reading = path ? read_file((char *)host, bytes, path, offset) : 0;
    double copying = copy_in(a, host, bytes);
    double seconds = factor(is_qr, CUDA_R_64F, rows, cols, a, extra);
    printf("{\"load\": %g, \"read\": %g, \"copy\": %g, \"factor\": %g, \"gpu_bytes\": %zu}\n",
           small[0] - small[1], reading, copying, seconds, bytes);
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

static void time_rates(void)
{
    const int n = 8192, repeats = 5;
    const double one = 1;
    size_t bytes = (size_t)n * n * sizeof(double);
    double *host = pinned_random((int64_t)n * n), *a = on_card(bytes), *c = on_card(bytes),
           start = 0;
    cublasHandle_t blas;
    struct cudaDeviceProp card;
    CHECK(cudaGetDeviceProperties(&card, 0));
    CHECK(cublasCreate(&blas));
    copy_in(c, host, bytes);
    double link = (double)bytes / copy_in(a, host, bytes);
    for (int repeat = -1; repeat < repeats; repeat++) {
        if (!repeat)
            start = now();
        CHECK(cublasDgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a, n, a, n, &one, c, n));
    }
    printf("{\"card\": \"%s\", \"gemm\": %g, \"link\": %g}\n", card.name,
           2.0 * n * n * n * repeats / (now() - start), link);
}

int main(int argc, char **argv)
{
    int64_t rows = argc > 2 ? strtoll(argv[2], NULL, 10) : 0;
    CHECK(cusolverDnCreate(&solver));
    info = on_card(sizeof *info);
    if (argc == 2 && !strcmp(argv[1], "rates"))
        time_rates();
    else if (argc == 3 && !strcmp(argv[1], "getrf"))
        time_factoring(0, rows, rows, NULL, 0);
    else if ((argc == 4 || argc == 6) && !strcmp(argv[1], "geqrf"))
        time_factoring(1, rows, strtoll(argv[3], NULL, 10), argv[4],
                       argc == 6 ? strtoll(argv[5], NULL, 10) : 0);
    else if (argc == 3 && !strcmp(argv[1], "zgetrs"))
        time_solves(rows);
    else
        return 2;
    return 0;
}
