#include "backend/cpu/blas.h"
#include "backend/cpu/operations.h"
#include "backend/cpu/team.h"
#include "backend/cpu_limits.h"
#include "backend/scalar.h"
#include "base/sizes.h"

#include <math.h>
#include <omp.h>

/* A tile's sides are multiples of these, which suit every gemm kernel. */
enum { ROW_STEP = 48, COLUMN_STEP = 24 };
enum { THREAD_PRODUCTS = 1 << 21 };

static const char *letter(enum transform op)
{
    return op == PLAIN ? "N" : "C";
}

static int64_t depth_of(const struct gemm *product)
{
    return product->op_a == PLAIN ? product->a.cols : product->a.rows;
}

static void multiply_tile(const struct gemm *product, struct share rows, struct share cols)
{
    struct view a = product->a, b = product->b, c = product->c;
    union scalar times = scalar_of(c.type, product->alpha), plus = scalar_of(c.type, product->beta);
    blas_gemm[c.type](
        letter(product->op_a), letter(product->op_b), COUNT(rows.count), COUNT(cols.count),
        COUNT(depth_of(product)), &times,
        product->op_a == PLAIN ? view_at(a, rows.first, 0) : view_at(a, 0, rows.first),
        COUNT(a.stride),
        product->op_b == PLAIN ? view_at(b, 0, cols.first) : view_at(b, cols.first, 0),
        COUNT(b.stride), &plus, view_at(c, rows.first, cols.first), COUNT(c.stride));
}

/* Bands of rows, one after the other, are cut into ever narrower tiles, which let the threads
 * finish together. Each tile packs both operands anew; the right one costs about eight times as
 * much for each entry, so the tiles are tall. `total` and `next` count entries of the results. */
static void take_tiles(const struct gemm *product, int64_t total, _Atomic int64_t *next)
{
    int64_t threads = omp_get_num_threads();
    int64_t tallest = max64(1, (int64_t)(2 * sqrt((double)total / (double)threads)));
    for (int64_t at = *next, passed = 0; at < total;) {
        for (; at >= passed + product->c.rows * product->c.cols; product++)
            passed += product->c.rows * product->c.cols;
        struct view c = product->c;
        int64_t height = round_up(divide_up(c.rows, divide_up(c.rows, tallest)), ROW_STEP);
        int64_t row = (at - passed) / c.cols / height * height, rows = min64(height, c.rows - row);
        int64_t col = (at - passed - row * c.cols) / rows, left = c.cols - col;
        int64_t cols = round_up(divide_up(total - at, threads * rows), COLUMN_STEP);
        cols = min64(cols, round_up(divide_up(left, divide_up(left, WIDEST_TEAM_CALL)), 8));
        cols = cols + COLUMN_STEP / 2 < left || left > WIDEST_TEAM_CALL ? cols : left;
        if (!atomic_compare_exchange_strong(next, &at, at + rows * cols))
            continue;
        multiply_tile(product, (struct share){row, rows}, (struct share){col, cols});
        at = *next;
    }
}

static void multiply_alone(const struct gemm *product)
{
    struct view c = product->c;
    for (int64_t col = 0, calls = divide_up(c.cols, WIDEST_CALL); calls && c.rows; calls--) {
        int64_t cols = (c.cols - col) / calls;
        multiply_tile(product, (struct share){0, c.rows}, (struct share){col, cols});
        col += cols;
    }
}

void cpu_multiply_all(const struct gemm *products, int count)
{
    int64_t entries = 0, work = 0;
    for (const struct gemm *each = products; each < products + count; each++) {
        entries += each->c.rows * each->c.cols;
        work += bytes_mul3(each->c.rows, each->c.cols, depth_of(each)) / THREAD_PRODUCTS;
    }
    int threads = cpu_team_for(work);
    _Atomic int64_t next = 0;
    for (int index = 0; threads == 1 && index < count; index++)
        multiply_alone(&products[index]);
    if (threads > 1) {
#pragma omp parallel num_threads(threads)
        take_tiles(products, entries, &next);
    }
}

void cpu_multiply(struct device *device, enum lane lane, double alpha, enum transform op_a,
                  struct view a, enum transform op_b, struct view b, double beta, struct view c)
{
    (void)device, (void)lane;
    struct gemm product = {alpha, beta, op_a, op_b, a, b, c};
    if (!c.rows || !c.cols)
        return;
    if (c.cols == 1 && op_b == PLAIN && depth_of(&product) > 0) {
        union scalar times = scalar_of(c.type, alpha), plus = scalar_of(c.type, beta);
        blas_gemv[c.type](letter(op_a), COUNT(a.rows), COUNT(a.cols), &times, MATRIX(a), b.data,
                          COUNT(1), &plus, c.data, COUNT(1));
        return;
    }
    cpu_multiply_all(&product, 1);
}

static void solve_by_halves(enum triangle triangle, enum transform op, struct view a, struct view b)
{
    if (b.rows <= LARGEST_TRIANGLE || b.cols <= LARGEST_TRIANGLE) {
        union scalar one = scalar_of(b.type, 1);
        blas_trsm[b.type]("L", triangle == UPPER ? "U" : "L", letter(op),
                          triangle == UNIT_LOWER ? "U" : "N", COUNT(b.rows), COUNT(b.cols), &one,
                          MATRIX(a), MATRIX(b));
        return;
    }
    int64_t top = round_up(b.rows / 2, 16), rest = b.rows - top;
    struct view squares[] = {a, view_block(a, top, top, rest, rest)};
    struct view halves[] = {view_rows(b, 0, top), view_rows(b, top, rest)};
    struct view corner =
        triangle == UPPER ? view_block(a, 0, top, top, rest) : view_block(a, top, 0, rest, top);
    int first = (triangle == UPPER) == (op == PLAIN), second = !first;
    solve_by_halves(triangle, op, squares[first], halves[first]);
    cpu_multiply(NULL, LANE_COMPUTE, -1, op, corner, PLAIN, halves[first], 1, halves[second]);
    solve_by_halves(triangle, op, squares[second], halves[second]);
}

void cpu_solve_triangle(struct device *device, enum lane lane, enum triangle triangle,
                        enum transform op, struct view a, struct view b)
{
    (void)device, (void)lane;
    if (b.cols == 1) {
        blas_trsv[b.type](triangle == UPPER ? "U" : "L", letter(op),
                          triangle == UNIT_LOWER ? "U" : "N", COUNT(b.rows), MATRIX(a), b.data,
                          COUNT(1));
        return;
    }
    int threads = cpu_team_for(b.cols / (2 * LARGEST_TRIANGLE));
    if (threads == 1) {
        for (int64_t col = 0; col < b.cols; col += WIDEST_CALL)
            solve_by_halves(triangle, op, a, view_cols(b, col, min64(WIDEST_CALL, b.cols - col)));
        return;
    }
    int64_t calls = round_up(divide_up(b.cols, WIDEST_TEAM_CALL), threads);
#pragma omp parallel for num_threads(threads)
    for (int64_t call = 0; call < calls; call++) {
        int64_t col = b.cols * call / calls;
        solve_by_halves(triangle, op, a, view_cols(b, col, b.cols * (call + 1) / calls - col));
    }
}
