#include "backend/cpu/blas.h"
#include "backend/cpu/operations.h"
#include "backend/cpu/team.h"
#include "backend/cpu_limits.h"
#include "backend/scalar.h"
#include "base/sizes.h"

enum { THREAD_ROWS = 128 };

/* b = b l^-H. */
static void solve_by_halves(struct view l, struct view b)
{
    if (b.cols <= LARGEST_TRIANGLE) {
        union scalar one = scalar_of(b.type, 1);
        blas_trsm[b.type]("R", "L", "C", "N", COUNT(b.rows), COUNT(b.cols), &one, MATRIX(l),
                          MATRIX(b));
        return;
    }
    int64_t left = round_up(b.cols / 2, 16), rest = b.cols - left;
    solve_by_halves(l, view_cols(b, 0, left));
    cpu_multiply(NULL, LANE_COMPUTE, -1, PLAIN, view_cols(b, 0, left), ADJOINT,
                 view_block(l, left, 0, rest, left), 1, view_cols(b, left, rest));
    solve_by_halves(view_block(l, left, left, rest, rest), view_cols(b, left, rest));
}

void cpu_cholesky_panel(struct device *device, enum lane lane, struct view panel,
                        struct view failure, struct workspace work)
{
    (void)device, (void)lane, (void)work;
    int64_t rest = panel.rows - panel.cols;
    view_zero(failure);
    blas_potrf[panel.type]("L", COUNT(panel.cols), MATRIX(panel), failure.data);
#pragma omp parallel num_threads(cpu_team_for(rest / THREAD_ROWS))
    {
        struct share own = cpu_team_share(rest);
        if (own.count)
            solve_by_halves(panel, view_rows(panel, panel.cols + own.first, own.count));
    }
}
