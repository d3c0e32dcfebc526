/* Cholesky: A = L L^H for a hermitian positive definite matrix. Only the rows from the diagonal
 * down are used. The tail's first entry is not zero when a pivot was not positive. */
#include "jobs/linear/dense/methods/method.h"

#include <complex.h>

static void factor(struct panel panel, enum lane lane, struct workspace work)
{
    panel.device->ops->cholesky_panel(panel.device, lane, panel_from_diagonal(panel, panel.view),
                                      panel_tail(panel), work);
}

static void substitute(struct panel panel, enum transform op, struct view to, struct view products)
{
    (void)products;
    panel_substitute(panel, LOWER, op, to);
}

struct gemm cholesky_update(struct panel panel, int64_t col, struct view to)
{
    int64_t rows = panel.shape->rows - col;
    struct view l = view_rows(panel.view, col, rows);
    return (struct gemm){
        -1, 1, PLAIN, ADJOINT, l, view_rows(l, 0, to.cols), view_rows(to, col, rows)};
}

static double complex lower_sign(struct view tail)
{
    return *(const int32_t *)tail.data ? 0 : 1;
}

const struct panel_method panel_cholesky = {
    "cholesky", "Cholesky", 2, false, 0.5, factor, substitute, lower_sign, .is_hermitian = true};
