#include "jobs/linear/sparse/mumps/helper/order.h"

#include "jobs/linear/sparse/helper/dissect.h"
#include "jobs/linear/sparse/helper/helper.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

#define WEAK_PIVOT 0.1f

bool *find_weak_pivots(const struct triplets *matrix)
{
    const struct analysis_request *shape = &matrix->shape;
    struct view values = view_of(matrix->values, shape->type, shape->nnz, 1);
    float *most = helper_allocate(2 * shape->rows, sizeof *most), *diagonal = most + shape->rows;
    for (int64_t entry = 0; entry < shape->nnz; entry++) {
        int32_t row = matrix->rows[entry] - 1, col = matrix->columns[entry] - 1;
        double complex value = view_get(values, entry, 0);
        float size = (float)(fabs(creal(value)) + fabs(cimag(value)));
        most[row] = fmaxf(most[row], size);
        if (row == col)
            diagonal[row] = size;
        else if (is_symmetric(shape->structure))
            most[col] = fmaxf(most[col], size);
    }
    bool *weak = helper_allocate(shape->rows, sizeof *weak), any = false;
    for (int64_t row = 0; row < shape->rows; row++)
        any |= weak[row] = diagonal[row] < WEAK_PIVOT * most[row];
    free(most);
    if (!any)
        free(weak);
    return any ? weak : NULL;
}

void postpone_weak_pivots(const struct triplets *matrix, const bool *weak, int32_t *places)
{
    int64_t order = matrix->shape.rows;
    int32_t *after = NEW_INDICES(order), *ends = NEW_INDICES(order + 1);
    for (int64_t node = 0; node < order; node++)
        after[node] = INT32_MAX;
    for (int64_t entry = 0; entry < matrix->shape.nnz; entry++) {
        int32_t row = matrix->rows[entry] - 1, col = matrix->columns[entry] - 1;
        int32_t own = weak[row] ? row : col, other = row + col - own;
        if (weak[row] != weak[col] && places[other] < after[own])
            after[own] = places[other];
    }
    /* A counting sort, with the pivots that moved behind the one whose place they share. */
    for (int64_t node = 0; node < order; node++) {
        after[node] = after[node] < INT32_MAX && after[node] > places[node] ? after[node] : -1;
        ends[(after[node] < 0 ? places[node] : after[node]) + 1]++;
    }
    for (int64_t place = 0; place < order; place++)
        ends[place + 1] += ends[place];
    for (int moved = 0; moved < 2; moved++)
        for (int64_t node = 0; node < order; node++)
            if ((after[node] >= 0) == moved)
                places[node] = ends[moved ? after[node] : places[node]]++;
    free(after);
    free(ends);
}

/* The triplets come row by row, and count from 1: so node 0 stands alone, and is dropped. */
static struct graph graph_of(const struct triplets *matrix)
{
    int64_t order = matrix->shape.rows + 1, *starts = helper_allocate(order + 1, sizeof *starts);
    struct graph graph;
    for (int64_t entry = 0; entry < matrix->shape.nnz; entry++)
        starts[matrix->rows[entry] + 1]++;
    for (int64_t row = 0; row < order; row++)
        starts[row + 1] += starts[row];
    helper_expect_memory(
        graph_of_sum(&graph, (struct pattern){order, order, starts, matrix->columns}));
    free(starts);
    for (int32_t node = 0; node < graph.nodes; node++)
        graph.starts[node] = graph.starts[node + 1];
    for (int32_t edge = 0; edge < graph.starts[graph.nodes]; edge++)
        graph.neighbours[edge]--;
    graph.nodes--;
    return graph;
}

struct fill order_by_degree(const struct triplets *matrix, int32_t *places)
{
    struct fill fill;
    helper_expect_memory(min_degree(graph_of(matrix), places, &fill));
    return fill;
}

/* With a second core, the first separator is found while minimum degree shows whether it pays. */
int32_t *order_both_ways(const struct triplets *matrix, int32_t *places, struct fill *fill)
{
    const struct analysis_request *shape = &matrix->shape;
    if (shape->ordering == ORDERING_METIS)
        return dissect(graph_of(matrix), NULL, shape->threads);
    bool may_dissect = shape->ordering == ORDERING_AUTO;
    struct graph graph = {0};
    int32_t *sides = NULL;
#pragma omp parallel sections num_threads(2) if (may_dissect && shape->threads > 1)
    {
        *fill = order_by_degree(matrix, places);
#pragma omp section
        if (may_dissect && shape->threads > 1)
            sides = dissect_sides(graph = graph_of(matrix));
    }
    if (may_dissect && fill_is_worth_dissecting(fill, shape->nnz << is_symmetric(shape->structure)))
        return dissect(graph.starts ? graph : graph_of(matrix), sides, shape->threads);
    graph_free(&graph);
    free(sides);
    return NULL;
}
