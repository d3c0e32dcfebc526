/* Kept factors as ordinary files: A[P, :] = L U, or A = Q R (for a wide matrix, its adjoint).
 * The scales are taken out again, but for those of Q's rows: then D A = Q R. */
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/panels/feed.h"
#include "jobs/linear/dense/panels/inverse.h"
#include "jobs/linear/dense/slabs/kept.h"
#include "matrix/formats/result_file.h"

#include <complex.h>

struct exporting {
    struct loaded_factors *loaded;
    struct result_file *file;
    const double *long_scales, *short_scales; /* of what was factored */
    bool by_rows;                             /* of the file */
};

static struct view zeroed_column(const struct exporting *exporting, int64_t rows)
{
    struct view column = view_block(exporting->loaded->slabs.system.solver.r.high, 0, 0, rows, 1);
    view_zero(column);
    return column;
}

static int write_column(const struct exporting *exporting, int64_t col, struct view column)
{
    const struct job *job = exporting->loaded->slabs.system.solver.job;
    if (!view_within(column, element_is_double(job->type) ? DBL_MAX : FLT_MAX))
        return fail(STATUS_INPUT,
                    "%s: in the matrix's own units, column %jd of the factors is too large for %s",
                    job->spec->factors, (intmax_t)col + 1, element_name(job->type));
    bool by_rows = exporting->by_rows;
    return result_file_write(exporting->file, by_rows ? col : 0, by_rows ? 0 : col, column,
                             by_rows);
}

/* The scale of the row of A behind that row of L and U. */
static double scale_behind(const struct exporting *exporting, int64_t row)
{
    const int64_t *order = exporting->loaded->order;
    return order ? exporting->long_scales[order[row]] : 1;
}

static int write_upper_panel(void *context, int which, struct panel panel)
{
    (void)which;
    const struct exporting *exporting = context;
    struct view triangle = shape_triangle(panel.shape, panel.index, panel.view);
    int64_t top = panel.index * panel.shape->width;
    for (int64_t col = 0; col < panel.view.cols; col++) {
        struct view column = zeroed_column(exporting, panel.shape->cols);
        view_copy(view_rows(column, 0, top), view_block(panel.view, 0, col, top, 1));
        view_copy(view_rows(column, top, col + 1), view_block(triangle, 0, col, col + 1, 1));
        for (int64_t row = 0; exporting->loaded->slabs.system.scaling.level && row <= top + col;
             row++)
            view_set(column, row, 0,
                     view_get(column, row, 0) / scale_behind(exporting, row) /
                         exporting->short_scales[top + col]);
        TRY(write_column(exporting, top + col, column));
    }
    return STATUS_OK;
}

/* Panels go from the last to the first. `positions` is where the later ones' swaps send each row.
 */
static int write_lower_panel(void *context, int which, struct panel panel)
{
    (void)which;
    const struct exporting *exporting = context;
    int64_t *positions = exporting->loaded->positions, top = panel.index * panel.shape->width;
    for (int64_t col = 0; col < panel.view.cols; col++) {
        struct view column = zeroed_column(exporting, panel.shape->rows);
        view_set(column, top + col, 0, 1);
        for (int64_t row = top + col + 1; row < column.rows; row++)
            view_set(column, positions[row], 0,
                     view_get(panel.view, row, col) * (scale_behind(exporting, top + col) /
                                                       scale_behind(exporting, positions[row])));
        TRY(write_column(exporting, top + col, column));
    }
    struct view pivots = panel_tail(panel);
    for (int64_t row = pivots.cols - 1; row >= 0; row--) {
        int64_t other = top + *(const int32_t *)view_at(pivots, 0, row),
                moved = positions[top + row];
        positions[top + row] = positions[other];
        positions[other] = moved;
    }
    return STATUS_OK;
}

/* Columns of L, or by rows those of U, from Cholesky's C: L = C / diag(C), and U = diag(C) C^H. */
static int write_cholesky_panel(void *context, int which, struct panel panel)
{
    (void)which;
    const struct exporting *exporting = context;
    const double *scales = exporting->long_scales;
    for (int64_t col = 0; col < panel.view.cols; col++) {
        int64_t line = panel.index * panel.shape->width + col;
        struct view column = zeroed_column(exporting, panel.shape->rows);
        double pivot = creal(view_get(panel.view, line, col)) / scales[line];
        for (int64_t row = line; row < column.rows; row++) {
            double complex entry = view_get(panel.view, row, col) / scales[row];
            view_set(column, row, 0, exporting->by_rows ? conj(entry) * pivot : entry / pivot);
        }
        TRY(write_column(exporting, line, column));
    }
    return STATUS_OK;
}

static int write_cholesky(struct exporting *exporting)
{
    struct panels *panels = &exporting->loaded->slabs.panels;
    return feed_sweep(panels, (struct sweep){PART_LOWER, panels->shape.panels, false, 1,
                                             write_cholesky_panel, exporting, 0});
}

static int write_upper(struct exporting *exporting)
{
    struct panels *panels = &exporting->loaded->slabs.panels;
    return feed_sweep(panels, (struct sweep){PART_UPPER, panels->shape.panels, false, 1,
                                             write_upper_panel, exporting, 0});
}

static int write_lower(struct exporting *exporting)
{
    struct panels *panels = &exporting->loaded->slabs.panels;
    for (int64_t row = 0; row < panels->shape.rows; row++)
        exporting->loaded->positions[row] = row;
    return feed_sweep(panels, (struct sweep){PART_LOWER, panels->shape.panels, true, 1,
                                             write_lower_panel, exporting, 0});
}

static int write_order(struct exporting *exporting)
{
    const struct loaded_factors *loaded = exporting->loaded;
    struct view order = view_of(loaded->positions, REAL64, loaded->slabs.panels.shape.rows, 1);
    result_file_hold_integers(exporting->file);
    for (int64_t row = 0; row < order.rows; row++)
        view_set(order, row, 0, (double)loaded->order[row]);
    return result_file_write(exporting->file, 0, 0, order, false);
}

static int write_scales(struct exporting *exporting)
{
    return result_file_write(exporting->file, 0, 0,
                             view_of((double *)exporting->long_scales, REAL64,
                                     exporting->loaded->slabs.panels.shape.rows, 1),
                             false);
}

static int write_orthogonal(struct exporting *exporting)
{
    struct loaded_factors *loaded = exporting->loaded;
    struct inverse inverse = inverse_of_panels(&loaded->slabs.panels);
    for (int64_t first = 0; first < inverse.shape->cols;
         first += loaded->slabs.system.transfer.cols) {
        struct view block =
            view_cols(loaded->slabs.system.transfer, 0,
                      min64(loaded->slabs.system.transfer.cols, inverse.shape->cols - first));
        view_zero(block);
        for (int64_t col = 0; col < block.cols; col++)
            view_set(block, first + col, col, 1);
        TRY(inverse.apply(inverse.context, PART_LOWER, ADJOINT, block));
        TRY(result_file_write(exporting->file, 0, first, block, false));
    }
    return STATUS_OK;
}

int dense_export(struct solver *solver, const char *folder, enum result_format format)
{
    struct loaded_factors *loaded = (struct loaded_factors *)solver;
    const struct dense_shape *shape = &loaded->slabs.panels.shape;
    const struct scaling *scaling = solver->scaling;
    struct exporting exporting = {
        loaded, NULL, shape->adjoint ? scaling->col_scales : scaling->row_scales,
        shape->adjoint ? scaling->row_scales : scaling->col_scales, false};
    bool is_lu = !shape->method->is_unitary, is_cholesky = shape->method->is_hermitian,
         scales_q = scaling->cap_tag || (scaling->level && shape->rows == shape->cols);
    if (is_lu)
        TRY(dense_find_order(loaded));
    else if (solver->job->spec->job == JOB_LU)
        warning("LU's pivots grew, so these factors are Q and R");
    const struct result_shape square = {shape->type, shape->cols, shape->cols, false, false};
    const struct {
        bool wanted;
        const char *name;
        struct result_shape shape;
        int (*write)(struct exporting *exporting);
    } files[] = {
        {is_lu, "L", square, is_cholesky ? write_cholesky : write_lower},
        {is_lu,
         "U",
         {shape->type, shape->cols, shape->cols, false, is_cholesky},
         is_cholesky ? write_cholesky : write_upper},
        {is_lu, "P", {REAL64, shape->rows, 1, true, false}, write_order},
        {!is_lu, "Q", {shape->type, shape->rows, shape->cols, false, false}, write_orthogonal},
        {!is_lu, "R", square, write_upper},
        {!is_lu && scales_q, "D", {REAL64, shape->rows, 1, true, false}, write_scales},
    };
    for (size_t index = 0; index < COUNT_OF(files); index++) {
        if (!files[index].wanted)
            continue;
        exporting.by_rows = files[index].shape.by_rows;
        TRY(result_file_open(&exporting.file, folder, files[index].name, format, files[index].shape,
                             solver->result_buffer));
        TRY(result_file_close(exporting.file, files[index].write(&exporting)));
    }
    return STATUS_OK;
}
