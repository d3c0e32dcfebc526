/* The program that orders and analyses a matrix for QR. */
#include "jobs/linear/sparse/analysis/helper/steps.h"
#include "jobs/linear/sparse/ordering/min_degree.h"
#include "jobs/linear/sparse/qr/stretch.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

struct csr pattern_new(int64_t rows, int64_t cols, int64_t nnz)
{
    return (struct csr){rows, cols, nnz, .starts = helper_allocate(rows + 1, sizeof(int64_t)),
                        .columns = NEW_INDICES(nnz)};
}

struct csr pattern_transposed(const struct csr *matrix)
{
    struct csr transposed = pattern_new(matrix->cols, matrix->rows, matrix->nnz);
    csr_adjoint(&transposed, matrix);
    return transposed;
}

void pattern_free(struct csr *matrix)
{
    free(matrix->starts);
    free(matrix->columns);
}

static struct csr receive_tall(const struct analysis_request *request)
{
    struct csr matrix = pattern_new(request->rows, request->cols, request->nnz);
    helper_receive(matrix.starts, (matrix.rows + 1) * sizeof *matrix.starts);
    helper_receive(matrix.columns, matrix.nnz * sizeof *matrix.columns);
    if (matrix.rows >= matrix.cols)
        return matrix;
    struct csr transposed = pattern_transposed(&matrix);
    pattern_free(&matrix);
    return transposed;
}

static void find_dense_rows(struct qr_tables *tables, struct qr_sizes *sizes,
                            const struct csr *matrix)
{
    int64_t threshold = (int64_t)(DENSE_FACTOR * sqrt((double)matrix->cols)), longest = 0;
    tables->dense_rows = helper_allocate(matrix->nnz / threshold, sizeof *tables->dense_rows);
    for (int32_t row = 0; row < matrix->rows; row++) {
        int64_t length = csr_row_length(matrix, row);
        if (length <= threshold)
            continue;
        tables->dense_rows[sizes->dense_rows++] = (struct dense_row){row, (int32_t)length};
        sizes->dense_entries += length;
        longest = max64(longest, length);
    }
    if (!is_worth_stretching(sizes->dense_rows, longest))
        sizes->dense_rows = sizes->dense_entries = 0;
}

static int32_t *places_without(const struct csr *matrix, const struct dense_row *dense,
                               int64_t count, enum ordering ordering)
{
    struct csr rest = pattern_new(matrix->rows, matrix->cols, matrix->nnz);
    rest.nnz = 0;
    for (int64_t row = 0, skipped = 0; row < matrix->rows; row++) {
        if (skipped < count && dense[skipped].row == row)
            skipped++;
        else
            for (int64_t entry = matrix->starts[row]; entry < matrix->starts[row + 1]; entry++)
                rest.columns[rest.nnz++] = matrix->columns[entry];
        rest.starts[row + 1] = rest.nnz;
    }
    struct column_tree tree = order_columns(&rest, ordering);
    pattern_free(&rest);
    free(tree.parents);
    free(tree.counts);
    return tree.places;
}

static int by_key(const void *left, const void *right, void *keys)
{
    return ((int32_t *)keys)[*(const int32_t *)left] - ((int32_t *)keys)[*(const int32_t *)right];
}

/* Cutting along an ordering of the other rows keeps each piece among columns that are close. */
static void stretch_pattern(struct csr *matrix, struct qr_tables *tables,
                            const struct qr_sizes *sizes, enum ordering ordering)
{
    int32_t *places = places_without(matrix, tables->dense_rows, sizes->dense_rows, ordering);
    int32_t *order = tables->dense_order = NEW_INDICES(sizes->dense_entries);
    int32_t *keys = NEW_INDICES(matrix->cols);
    int64_t links = 0;
    for (int64_t index = 0; index < sizes->dense_rows; index++) {
        struct dense_row dense = tables->dense_rows[index];
        for (int32_t i = 0; i < dense.length; i++) {
            order[i] = i;
            keys[i] = places[matrix->columns[matrix->starts[dense.row] + i]];
        }
        qsort_r(order, dense.length, sizeof *order, by_key, keys);
        order += dense.length;
        links += pieces_of(dense) - 1;
    }
    free(keys);
    free(places);
    struct csr stretched =
        pattern_new(matrix->rows + links, matrix->cols + links, matrix->nnz + 2 * links);
    stretch(&stretched, matrix, tables, sizes->dense_rows);
    pattern_free(matrix);
    *matrix = stretched;
}

static void answer(struct analysis *analysis, const struct qr_tables *tables)
{
    const struct qr_sizes *sizes = &analysis->qr;
    const struct front *totals = &tables->fronts[sizes->fronts];
    const struct checkpoint_part parts[] = {
        {tables->fronts, (sizes->fronts + 1) * sizeof *tables->fronts},
        {tables->dense_rows, sizes->dense_rows * sizeof *tables->dense_rows},
        {tables->dense_order, sizes->dense_entries * sizeof(int32_t)},
        {tables->places, sizes->cols * sizeof(int32_t)},
        {tables->columns, totals->columns_at * sizeof(int32_t)},
        {tables->rows, totals->rows_at * sizeof(int32_t)},
        {tables->stairs, totals->stairs_at * sizeof(int32_t)}};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        analysis->tables_bytes += parts[i].bytes;
    analysis->heap_peak_bytes = heap_peak();
    analysis->heap_last_bytes = heap_in_use();
    helper_send(analysis, sizeof *analysis);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        helper_send(parts[i].data, parts[i].bytes);
}

int main(void)
{
    static struct qr_tables tables;
    struct analysis_request request;
    helper_start();
    helper_receive(&request, sizeof request);
    struct analysis analysis = analysis_of(&request, JOB_QR);
    struct qr_sizes *sizes = &analysis.qr;
    struct csr matrix = receive_tall(&request);
    find_dense_rows(&tables, sizes, &matrix);
    if (sizes->dense_rows)
        stretch_pattern(&matrix, &tables, sizes, request.ordering);
    sizes->rows = matrix.rows;
    sizes->cols = matrix.cols;
    sizes->nnz = matrix.nnz;

    struct column_tree tree = order_columns(&matrix, request.ordering);
    analysis.ordering = tree.ordering;
    tables.places = tree.places;
    build_fronts(&tables, sizes, &matrix, &tree);
    pattern_free(&matrix);
    free(tree.parents);
    free(tree.counts);
    tally_fronts(&tables, &analysis);
    answer(&analysis, &tables);
    _exit(EXIT_SUCCESS);
}
