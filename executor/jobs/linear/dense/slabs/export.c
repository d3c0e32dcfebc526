/* Kept factors as ordinary files: A[P, :] = L U, or A = Q R (for a wide matrix, its adjoint). */
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/dense/panels/feed.h"
#include "jobs/linear/dense/slabs/kept.h"
#include "matrix/formats/result_file.h"

struct exporting {
    struct loaded_factors *held;
    struct result_file *file;
};

static struct view column_of(const struct exporting *exporting, int64_t rows)
{
    struct view column = view_block(exporting->held->block, 0, 0, rows, 1);
    view_zero(column);
    return column;
}

static int write_upper_panel(void *context, int which, struct panel panel)
{
    (void)which;
    const struct exporting *exporting = context;
    struct view triangle = shape_triangle(panel.shape, panel.index, panel.view);
    int64_t top = panel.index * panel.shape->width;
    for (int64_t col = 0; col < panel.view.cols; col++) {
        struct view column = column_of(exporting, panel.shape->cols);
        view_copy(view_rows(column, 0, top), view_block(panel.view, 0, col, top, 1));
        view_copy(view_rows(column, top, col + 1), view_block(triangle, 0, col, col + 1, 1));
        TRY(result_file_write(exporting->file, 0, top + col, column, false));
    }
    return STATUS_OK;
}

/* Panels go from the last to the first. `positions` is where the later ones' swaps send each row.
 */
static int write_lower_panel(void *context, int which, struct panel panel)
{
    (void)which;
    const struct exporting *exporting = context;
    int64_t *positions = exporting->held->positions, top = panel.index * panel.shape->width;
    for (int64_t col = 0; col < panel.view.cols; col++) {
        struct view column = column_of(exporting, panel.shape->rows);
        view_set(column, top + col, 0, 1);
        for (int64_t row = top + col + 1; row < column.rows; row++)
            view_set(column, positions[row], 0, view_get(panel.view, row, col));
        TRY(result_file_write(exporting->file, 0, top + col, column, false));
    }
    struct view pivots = step_tail(panel);
    for (int64_t row = pivots.cols - 1; row >= 0; row--) {
        int64_t other = top + *(const int32_t *)view_at(pivots, 0, row),
                moved = positions[top + row];
        positions[top + row] = positions[other];
        positions[other] = moved;
    }
    return STATUS_OK;
}

static int write_upper(struct exporting *exporting)
{
    struct panels *panels = &exporting->held->panels;
    return feed_sweep(panels, (struct sweep){PART_UPPER, panels->shape.panels, false, 1,
                                             write_upper_panel, exporting});
}

static int write_lower(struct exporting *exporting)
{
    struct panels *panels = &exporting->held->panels;
    for (int64_t row = 0; row < panels->shape.rows; row++)
        exporting->held->positions[row] = row;
    return feed_sweep(panels, (struct sweep){PART_LOWER, panels->shape.panels, true, 1,
                                             write_lower_panel, exporting});
}

/* After write_lower. */
static int write_order(struct exporting *exporting)
{
    result_file_hold_integers(exporting->file);
    const struct loaded_factors *held = exporting->held;
    struct view order = view_of(held->order, REAL64, held->kept.shape.rows, 1);
    for (int64_t row = 0; row < order.rows; row++)
        view_set(order, held->positions[row], 0, (double)row);
    return result_file_write(exporting->file, 0, 0, order, false);
}

static int write_orthogonal(struct exporting *exporting)
{
    struct loaded_factors *held = exporting->held;
    struct inverse inverse = inverse_of_panels(&held->panels);
    for (int64_t first = 0; first < inverse.shape->cols; first += held->block.cols) {
        struct view block =
            view_cols(held->block, 0, min64(held->block.cols, inverse.shape->cols - first));
        view_zero(block);
        for (int64_t col = 0; col < block.cols; col++)
            view_set(block, first + col, col, 1);
        TRY(inverse.apply(inverse.context, PART_LOWER, ADJOINT, block));
        TRY(result_file_write(exporting->file, 0, first, block, false));
    }
    return STATUS_OK;
}

int dense_export(void *opaque, const char *folder, enum result_format format)
{
    struct exporting exporting = {opaque, NULL};
    const struct shape *shape = &exporting.held->kept.shape;
    const struct result_shape square = {shape->type, shape->cols, shape->cols, false, false};
    const struct {
        bool for_qr;
        const char *name;
        struct result_shape shape;
        int (*write)(struct exporting *exporting);
    } files[] = {
        {false, "L", square, write_lower},
        {false, "U", square, write_upper},
        {false, "P", {REAL64, shape->rows, 1, true, false}, write_order},
        {true, "Q", {shape->type, shape->rows, shape->cols, false, false}, write_orthogonal},
        {true, "R", square, write_upper},
    };
    for (size_t index = 0; index < COUNT_OF(files); index++) {
        if (files[index].for_qr != shape->is_qr)
            continue;
        TRY(result_file_open(&exporting.file, folder, files[index].name, format, files[index].shape,
                             exporting.held->result_buffer));
        TRY(result_file_close(exporting.file, files[index].write(&exporting)));
    }
    return STATUS_OK;
}
