/* LU's analysis: a matching that strengthens the diagonal, an ordering, and MUMPS's predictions. */
#include "jobs/linear/sparse/helper/helper.h"
#include "jobs/linear/sparse/mumps/helper/gather.h"
#include "jobs/linear/sparse/mumps/helper/order.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SCOTCH = 3, QUASI_DENSE_AMD = 6, STRUCTURALLY_SINGULAR = -6 };
/* Up to here, MUMPS's minimum degree is quick on any graph. */
enum { FEW_ROWS = 50000 };

/* MUMPS matches only when it also orders, so that ordering is made and dropped. */
static void match(struct triplets *matrix, int32_t *column_places)
{
    int64_t order = matrix->shape.rows;
    bool has_core = order > FEW_ROWS && order_by_degree(matrix, NULL).has_dense_core;
    /* MUMPS moves the columns in the array that it is given. */
    struct triplets copy = *matrix;
    copy.columns = NEW_INDICES(matrix->shape.nnz);
    memcpy(copy.columns, matrix->columns, matrix->shape.nnz * sizeof *copy.columns);
    mumps_begin(&matrix->shape);
    mumps_set_matrix(&copy, NULL);
    mumps_control(CONTROL_ORDERING, has_core ? SCOTCH : QUASI_DENSE_AMD);
    int error = mumps_run(MUMPS_ANALYSE);
    if (error && error != STRUCTURALLY_SINGULAR) /* of which factoring will name the column */
        _exit(EXIT_FAILURE);
    const int32_t *moved = error ? NULL : mumps_moved_columns();
    for (int32_t i = 0; moved && i < order; i++)
        column_places[moved[i] - 1] = i;
    mumps_run(MUMPS_END);
    free(copy.columns);
    for (int64_t entry = 0; entry < matrix->shape.nnz; entry++)
        matrix->columns[entry] = column_places[matrix->columns[entry] - 1] + 1;
}

static void shift(int32_t *places, int64_t order, int32_t by)
{
    for (int64_t i = 0; i < order; i++)
        places[i] += by;
}

static struct analysis predict(const struct triplets *matrix, int32_t *places)
{
    const struct analysis_request *shape = &matrix->shape;
    shift(places, shape->rows, 1);
    mumps_begin(shape);
    mumps_set_matrix(matrix, places);
    if (mumps_run(MUMPS_ANALYSE))
        _exit(EXIT_FAILURE);
    int64_t entries = mumps_fact(FACT_FACTOR_ENTRIES);
    uint64_t given = shape->nnz * (2 * sizeof(int32_t) + element_size(shape->type)) +
                     shape->rows * sizeof(int32_t);
    struct analysis analysis = analysis_of(shape, JOB_LU);
    analysis.factor_entries = entries < 0 ? -entries * 1000000 : entries;
    analysis.front_rows = analysis.front_cols = mumps_fact(FACT_LARGEST_FRONT);
    analysis.flops = mumps_flops();
    analysis.lu = (struct lu_sizes){
        given + (uint64_t)mumps_fact(FACT_IN_CORE_MEGABYTES) * MUMPS_MEGABYTE,
        given + (uint64_t)mumps_fact(FACT_OUT_OF_CORE_MEGABYTES) * MUMPS_MEGABYTE};
    mumps_run(MUMPS_END);
    shift(places, shape->rows, -1);
    return analysis;
}

/* One triangle gives LU the same tree. The other's entries are held twice, by us and by MUMPS. */
static void predict_fallback(struct triplets matrix, int32_t *places, struct analysis *analysis)
{
    uint64_t mirrored = 0;
    for (int64_t entry = 0; entry < matrix.shape.nnz; entry++)
        if (matrix.rows[entry] != matrix.columns[entry])
            mirrored += 3 * sizeof(int32_t) + 2 * element_size(matrix.shape.type);
    analysis->structure = matrix.shape.structure;
    analysis->symmetric = analysis->lu;
    matrix.shape.structure = STRUCTURE_GENERAL;
    analysis->lu = predict(&matrix, places).lu;
    analysis->lu.in_core_bytes += mirrored;
    analysis->lu.out_of_core_bytes += mirrored;
}

void lu_analyse(struct triplets *matrix)
{
    int64_t order = matrix->shape.rows;
    enum structure structure = matrix->shape.structure;
    int32_t *tables = NEW_INDICES(2 * order), *places = tables + order;
    for (int32_t i = 0; i < order; i++)
        tables[i] = i;
    bool *weak = structure == STRUCTURE_POSITIVE_DEFINITE ? NULL : find_weak_pivots(matrix);
    if (weak && !is_symmetric(structure))
        match(matrix, tables);
    int ordering = choose_ordering(matrix, places);
    if (weak && is_symmetric(structure) && ordering != ORDERING_NATURAL)
        postpone_weak_pivots(matrix, weak, places);
    free(weak);
    struct elimination_tree tree = elimination_tree(matrix, places);
    struct position *zeros = helper_allocate(order, sizeof *zeros);
    int32_t count = choose_zeros(&tree, zeros);
    free(tree.order);
    zeros = helper_resize(zeros, count, sizeof *zeros);
    add_zeros(matrix, zeros, count);
    struct analysis best = predict(matrix, places);
    best.ordering = ordering;
    if (is_symmetric(structure))
        predict_fallback(*matrix, places, &best);
    best.tables_bytes = 2 * order * sizeof *tables + count * sizeof *zeros;
    best.heap_peak_bytes = heap_peak();
    best.heap_last_bytes = heap_in_use();
    helper_send(&best, sizeof best);
    helper_send(tables, 2 * order * sizeof *tables);
    helper_send(zeros, count * sizeof *zeros);
    free(zeros);
    free(tables);
}
