#include "jobs/linear/dense/methods/shape.h"

#include "base/sizes.h"
#include "jobs/linear/dense/methods/method.h"

enum { NARROWEST = 8, CACHE_LINE_PAIR = 128 };

/* Wide enough for gemm to run at speed, yet a small part of the matrix. */
static int64_t choose_width(int64_t rows, int64_t cols, enum element type)
{
    int64_t width = cols >= 32768 ? 512 : cols >= 4096 ? 256 : cols >= 1024 ? 128 : 64;
    /* A card gains a little more from this, while a few such panels still fit on a small one. */
    if (cols >= 65536 && rows < 131072)
        width = 1024;
    while (width > NARROWEST && rows / 4 > cols && width * 16 > cols &&
           bytes_mul3(rows, width, element_size(type)) > 64 * MIB)
        width /= 2;
    return min64(width, cols);
}

struct dense_shape shape_cut(const struct panel_method *method, enum element type, int64_t rows,
                             int64_t cols, int64_t width)
{
    struct dense_shape shape = {method, rows < cols, type, max64(rows, cols), min64(rows, cols),
                                0,      0,           0};
    shape.width = width ? width : choose_width(shape.rows, shape.cols, type);
    shape.panels = divide_up(shape.cols, shape.width);
    int64_t step = CACHE_LINE_PAIR / (int64_t)element_size(type);
    shape.height = round_up(shape.rows + (method->is_unitary ? 2 * shape.width : 1), step);
    /* An odd number of steps keeps the columns out of each other's cache sets. */
    shape.height += shape.height / step % 2 ? 0 : step;
    return shape;
}

int64_t shape_first_column(const struct dense_shape *shape, int64_t panel)
{
    return min64(panel * shape->width, shape->cols);
}

int64_t shape_width(const struct dense_shape *shape, int64_t panel)
{
    return min64(shape->width, shape->cols - panel * shape->width);
}

struct segment shape_segment(const struct dense_shape *shape, int64_t panel, int index)
{
    int64_t top = panel * shape->width, width = shape_width(shape, panel);
    if (index == 0)
        return (struct segment){PART_LOWER, top,
                                shape->rows - top + (shape->method->is_unitary ? width : 1)};
    if (shape->method->is_hermitian)
        return (struct segment){PART_UPPER, 0, 0};
    if (index == 1)
        return (struct segment){PART_UPPER, 0, shape->method->is_unitary ? top : top + width};
    return (struct segment){PART_UPPER, shape->rows + shape->width,
                            shape->method->is_unitary ? width : 0};
}

struct segment segment_from(struct segment segment, int64_t top)
{
    int64_t skipped = max64(0, min64(segment.rows, top - segment.row));
    return (struct segment){segment.part, segment.row + skipped, segment.rows - skipped};
}

enum part shape_stored_part(const struct dense_shape *shape, enum part part)
{
    return shape->method->is_hermitian ? PART_LOWER : part;
}

uint64_t shape_panel_bytes(const struct dense_shape *shape)
{
    return bytes_mul3(shape->height, shape->width, element_size(shape->type));
}

struct view shape_triangle(const struct dense_shape *shape, int64_t panel, struct view view)
{
    return view_rows(view,
                     shape->method->is_unitary ? shape->rows + shape->width : panel * shape->width,
                     view.cols);
}

double shape_flops(const struct dense_shape *shape, int64_t cols)
{
    double done = (double)cols;
    return done * done * ((double)shape->rows - done / 3) * shape->method->flops *
           (element_is_complex(shape->type) ? 4 : 1);
}
