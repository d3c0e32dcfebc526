#include "jobs/linear/sparse/qr/front.h"

#include "base/arrays.h"
#include "base/status.h"
#include "jobs/linear/sparse/qr/blocks.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Fewer entries than this are moved faster than threads wake. */
enum { SHARED_ENTRIES = 1 << 16 };

static uint64_t values_bytes(int64_t entries, int64_t rows, enum element type, int64_t carried)
{
    return bytes_mul(entries + rows * carried, element_size(type));
}

/* After the values come a child's row and column positions. */
uint64_t workspace_front_bytes(struct front_room room, enum element type, int64_t carried)
{
    uint64_t positions = 2 * room.cols * sizeof(int32_t);
    return round_up(bytes_add(values_bytes(room.entries, room.rows, type, carried), positions), 64);
}

uint64_t workspace_work_bytes(struct front_room room, enum element type, int64_t carried)
{
    return 2 * room_width(room) * min64(CPU_UPDATE_COLS, room.cols + carried) * element_size(type);
}

struct paged_file *workspace_stack(const struct front_workspace *workspace,
                                   const struct front *front)
{
    bool large = size_class(waiting_entries(front)) >= workspace->large_class;
    return large ? workspace->large_blocks : workspace->small_blocks;
}

static int team_for(const struct front_workspace *workspace, int64_t entries)
{
    return entries < SHARED_ENTRIES ? 1 : workspace->threads;
}

/* A waiting block's columns from `col` on that one span of the file holds: where they end. */
static int64_t run_end(const struct front *front, int64_t col, int64_t span_entries)
{
    return min64(front->cols - front->pivots, col + span_entries / max64(waiting_rows(front), 1));
}

static int64_t span_entries(const struct paged_file *paged, enum element type)
{
    return paged->on_disk ? (int64_t)(paged->span / element_size(type)) : INT64_MAX / 2;
}

/* Column `col` of a waiting block, whose column `first` starts at `data`. */
static struct view waiting_column(const struct front *front, void *data, enum element type,
                                  int64_t first, int64_t col)
{
    int64_t rows = waiting_rows(front);
    int64_t offset = trapezoid_entries(rows, col) - trapezoid_entries(rows, first);
    return view_of((char *)data + offset * element_size(type), type, min64(col + 1, rows), 1);
}

static int add_child(const struct elimination *shared, const struct front_workspace *workspace,
                     const struct dense_front *dense, const struct front *child, uint64_t offset)
{
    const struct qr_tables *tables = &shared->factors->tables;
    enum element type = dense->matrix.type;
    int64_t rows = waiting_rows(child), cols = child->cols - child->pivots;
    int32_t *row_positions = view_at(dense->r, 0, dense->r.cols);
    int32_t *col_positions = row_positions + rows;
    for (int64_t row = 0; row < rows; row++)
        row_positions[row] =
            shared->row_positions[tables->rows[child->rows_at + child->pivots + row] & INDEX_BITS];
    const int32_t *wanted = tables->columns + child->columns_at + child->pivots;
    for (int32_t col = 0, at = 0; col < cols; at++)
        if (tables->columns[dense->front->columns_at + at] == wanted[col])
            col_positions[col++] = at;

    struct paged_file *stack = workspace_stack(workspace, child);
    for (int64_t first = 0, end; rows && first < cols; first = end) {
        end = run_end(child, first, span_entries(stack, type));
        int64_t before = trapezoid_entries(rows, first);
        int64_t entries = trapezoid_entries(rows, end) - before;
        void *data;
        TRY(paged_read(stack, offset + before * element_size(type), entries * element_size(type),
                       &data));
#pragma omp parallel for schedule(static, 16) num_threads(team_for(workspace, entries))
        for (int64_t col = first; col < end; col++)
            scatter_rows(view_cols(dense->matrix, col_positions[col], 1),
                         waiting_column(child, data, type, first, col), row_positions);
    }
    return STATUS_OK;
}

static void add_rows(const struct elimination *shared, const struct dense_front *dense)
{
    const struct front *front = dense->front;
    const struct csr *matrix = &shared->matrix;
    const int32_t *columns = shared->factors->tables.columns + front->columns_at;
    const int32_t *rows = shared->factors->tables.rows + front->rows_at;
    for (int32_t position = 0; position < front->rows; position++) {
        int32_t row = rows[position] & INDEX_BITS;
        shared->row_positions[row] = position;
        if (!(rows[position] & FRESH_ROW))
            continue;
        for (int64_t entry = matrix->starts[row]; entry < matrix->starts[row + 1]; entry++) {
            const int32_t *found = bsearch(&matrix->columns[entry], columns, front->cols,
                                           sizeof *columns, compare_int32);
            view_set(dense->matrix, position, found - columns,
                     view_get(csr_values(matrix), entry, 0));
        }
    }
    gather_rows(view_cols(dense->matrix, front->cols, shared->carried.cols), shared->carried, rows);
}

/* The children stay on their stacks; `ends` gets where each stack ends without them. */
static int assemble(const struct elimination *shared, const struct front_workspace *workspace,
                    const struct dense_front *dense, uint64_t ends[2])
{
    const struct front *fronts = shared->factors->tables.fronts;
    struct view matrix = dense->matrix;
#pragma omp parallel for schedule(static, 16)                                                      \
    num_threads(team_for(workspace, matrix.rows *matrix.cols))
    for (int64_t col = 0; col < matrix.cols; col++)
        view_zero(view_cols(matrix, col, 1));
    add_rows(shared, dense);
    ends[0] = workspace->small_blocks->length;
    ends[1] = workspace->large_blocks->length;
    FOR_EACH_CHILD(child, fronts, dense->front - fronts)
    {
        uint64_t *end =
            &ends[workspace_stack(workspace, &fronts[child]) != workspace->small_blocks];
        *end -= waiting_entries(&fronts[child]) * element_size(matrix.type);
        TRY(add_child(shared, workspace, dense, &fronts[child], *end));
    }
    return STATUS_OK;
}

static void copy_block(const struct front_workspace *workspace, void *to, struct view block)
{
    enum { STEP = 32 };
    struct view copy = view_of(to, block.type, block.rows, block.cols);
#pragma omp parallel for num_threads(team_for(workspace, block.rows *block.cols))
    for (int64_t col = 0; col < block.cols; col += STEP) {
        int64_t cols = min64(STEP, block.cols - col);
        view_copy(view_cols(copy, col, cols), view_cols(block, col, cols));
    }
}

/* Afterwards the front is upper triangular, as far as anything reads it. */
static int store_reflectors(const struct qr_factors *factors,
                            const struct front_workspace *workspace,
                            const struct dense_front *dense)
{
    uint64_t size = element_size(factors->type);
    for (int64_t index = 0; index < front_panels(dense->front); index++) {
        struct front_panel panel = front_panel(&factors->tables, dense->front, index);
        struct view v =
            view_block(dense->matrix, panel.start, panel.start, panel.height, panel.width);
        if (factors->has_reflectors) {
            void *data;
            TRY(paged_extend(workspace->h, panel_entries(panel) * size, &data));
            copy_block(workspace, data, v);
            copy_block(workspace, (char *)data + v.rows * v.cols * size,
                       panel_square(dense->t, panel));
        }
        view_copy(view_rows(v, 0, panel.width), panel_square(dense->r, panel));
    }
    return STATUS_OK;
}

static int store_r(const struct qr_factors *factors, struct front_workspace *workspace,
                   const struct dense_front *dense)
{
    const struct front *front = dense->front;
    for (int64_t row = 0; row < front->pivots; row += front_width(front)) {
        struct view strip =
            view_block(dense->matrix, row, row, min64(front_width(front), front->pivots - row),
                       front->cols - row);
        void *data;
        TRY(paged_extend(workspace->r, strip.rows * strip.cols * element_size(strip.type), &data));
        copy_block(workspace, data, strip);
    }
    for (int64_t row = 0; row < front->pivots; row++) {
        double size = cabs(view_get(dense->matrix, row, row));
        if (factors->pivots)
            factors->pivots[factors->tables.columns[front->columns_at + row]] = size;
        if (size < workspace->weakest.size)
            workspace->weakest =
                (struct pivot){size, factors->tables.columns[front->columns_at + row]};
    }
    return STATUS_OK;
}

/* I - tau v v^H has the determinant -tau / conj(tau), or 1 where tau is zero. */
static void note_determinant(const struct qr_factors *factors, struct front_workspace *workspace,
                             const struct dense_front *dense)
{
    double complex sign = 1;
    if (factors->analysis->rows != factors->analysis->cols)
        return;
    for (int64_t at = 0; at < front_reflectors(dense->front); at++) {
        double complex tau = view_get(dense->t, at % dense->t.rows, at);
        sign *= tau == 0 ? 1 : -tau / conj(tau);
    }
    for (int64_t at = 0; at < dense->front->pivots; at++) {
        double complex pivot = view_get(dense->matrix, at, at);
        workspace->log_abs_det += log(cabs(pivot));
        sign *= pivot / cabs(pivot);
    }
    workspace->det_angle = remainder(workspace->det_angle + carg(sign), 2 * M_PI);
}

static int store_waiting(const struct front_workspace *workspace, const struct dense_front *dense)
{
    const struct front *front = dense->front;
    enum element type = dense->matrix.type;
    struct paged_file *stack = workspace_stack(workspace, front);
    int64_t rows = waiting_rows(front), cols = front->cols - front->pivots;
    for (int64_t first = 0, end; rows && first < cols; first = end) {
        end = run_end(front, first, span_entries(stack, type));
        int64_t entries = trapezoid_entries(rows, end) - trapezoid_entries(rows, first);
        void *data;
        TRY(paged_extend(stack, entries * element_size(type), &data));
#pragma omp parallel for schedule(static, 16) num_threads(team_for(workspace, entries))
        for (int64_t col = first; col < end; col++) {
            struct view column = waiting_column(front, data, type, first, col);
            memcpy(column.data, view_at(dense->matrix, front->pivots, front->pivots + col),
                   column.rows * element_size(type));
        }
    }
    return STATUS_OK;
}

int front_eliminate(const struct elimination *shared, struct front_workspace *workspace,
                    int64_t index)
{
    const struct qr_factors *factors = shared->factors;
    const struct front *front = &factors->tables.fronts[index];
    struct dense_front dense = {front,
                                .matrix = view_of(workspace->front, factors->type, front->rows,
                                                  front->cols + shared->carried.cols)};
    dense.t = view_of(view_at(dense.matrix, 0, dense.matrix.cols), factors->type,
                      front_width(front), front_reflectors(front));
    dense.r = view_cols(dense.t, dense.t.cols, dense.t.cols);
    bool on_gpu =
        workspace->gpu.device && size_class(front_entries(front)) >= workspace->gpu.least_class;
    uint64_t ends[2];

    TRY(assemble(shared, workspace, &dense, ends));
    TRY((on_gpu ? front_reduce_on_gpu : front_reduce_on_cpu)(factors, workspace, &dense));
    scatter_rows(shared->carried, view_cols(dense.matrix, front->cols, shared->carried.cols),
                 factors->tables.rows + front->rows_at);
    TRY(paged_truncate(workspace->large_blocks, ends[1]));
    TRY(paged_truncate(workspace->small_blocks, ends[0]));
    TRY(store_reflectors(factors, workspace, &dense));
    TRY(store_r(factors, workspace, &dense));
    note_determinant(factors, workspace, &dense);
    return store_waiting(workspace, &dense);
}
