#include "jobs/linear/sparse/mumps/helper/order.h"

#include "base/sizes.h"
#include "jobs/linear/sparse/helper/dissect.h"
#include "jobs/linear/sparse/helper/helper.h"
#include "jobs/linear/sparse/ordering/levels.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define WEAK_PIVOT 0.1f
/* Levels that save less of minimum degree's work have not found the graph's separators. */
#define LEAST_LEVELS_GAIN 1.5
/* On a small part, METIS still finds the diagonal planes that it misses in the whole. */
#define LEAST_METIS_GAIN 1.25
enum { TRIAL_NODES = 8000, TRIAL_EDGES = 200000 };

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

static double flops_of(struct graph graph, const int32_t *places)
{
    struct fill fill;
    helper_expect_memory(fill_of(&fill, graph, places));
    return fill.flops;
}

static int32_t *places_by_levels(struct graph graph, int threads)
{
    int32_t *places = NEW_INDICES(graph.nodes);
    helper_expect_memory(dissect_by_levels(graph, places, threads));
    return places;
}

/* Tries both dissections on a small part, around one node. Consumes the graph. */
static bool levels_suit(struct graph graph)
{
    int32_t *indices = NEW_INDICES(graph.nodes), *sides = NEW_INDICES(graph.nodes);
    int64_t degree = graph.starts[graph.nodes] / graph.nodes + 1;
    int32_t nodes = (int32_t)min64(graph.nodes, min64(TRIAL_NODES, TRIAL_EDGES / degree + 1));
    helper_expect_memory(order_by_levels(graph, indices));
    for (int32_t node = 0, count = 0; node < graph.nodes; count += sides[node++]) {
        sides[node] = indices[node] < nodes;
        indices[node] = count;
    }
    struct graph part = graph_side(graph, sides, indices, 1, nodes);
    int32_t *by_metis = dissect_whole(graph_side(graph, sides, indices, 1, nodes));
    int32_t *by_levels = places_by_levels(part, 1);
    bool suits = flops_of(part, by_levels) < LEAST_METIS_GAIN * flops_of(part, by_metis);
    free(indices);
    free(sides);
    free(by_metis);
    free(by_levels);
    graph_free(&part);
    graph_free(&graph);
    return suits;
}

/* Consumes `others`. Returns whether they are better, and so taken. */
static bool take_better(const struct triplets *matrix, int32_t *others, int32_t *places,
                        double *flops)
{
    struct graph graph = graph_of(matrix);
    double own = flops_of(graph, others);
    bool is_better = own < *flops;
    if (is_better) {
        memcpy(places, others, graph.nodes * sizeof *places);
        *flops = own;
    }
    graph_free(&graph);
    free(others);
    return is_better;
}

int choose_ordering(const struct triplets *matrix, int32_t *places)
{
    const struct analysis_request *shape = &matrix->shape;
    int ordering = shape->ordering;
    struct fill fill = {.flops = INFINITY};
    for (int32_t i = 0; i < shape->rows; i++)
        places[i] = i;
    if (ordering == ORDERING_METIS)
        take_better(matrix, dissect(graph_of(matrix), shape->threads), places, &fill.flops);
    if (ordering == ORDERING_AMD)
        order_by_degree(matrix, places);
    if (ordering != ORDERING_AUTO)
        return ordering;

    /* A second core makes the trial while minimum degree shows whether dissection pays. */
    bool is_early = shape->threads > 1, by_levels = false;
#pragma omp parallel sections num_threads(2) if (is_early)
    {
        fill = order_by_degree(matrix, places);
#pragma omp section
        by_levels = is_early && levels_suit(graph_of(matrix));
    }
    if (!fill_is_worth_dissecting(&fill, shape->nnz << is_symmetric(shape->structure)))
        return ORDERING_AMD;
    double flops = fill.flops;
    ordering = ORDERING_AMD;
    if (is_early ? by_levels : levels_suit(graph_of(matrix))) {
        struct graph graph = graph_of(matrix);
        int32_t *others = places_by_levels(graph, shape->threads);
        graph_free(&graph);
        if (take_better(matrix, others, places, &flops))
            ordering = ORDERING_LEVELS;
    }
    if (LEAST_LEVELS_GAIN * flops > fill.flops &&
        take_better(matrix, dissect(graph_of(matrix), shape->threads), places, &flops))
        ordering = ORDERING_METIS;
    return ordering;
}

struct elimination_tree elimination_tree(const struct triplets *matrix, const int32_t *places)
{
    struct graph graph = graph_of(matrix);
    struct elimination_tree tree;
    helper_expect_memory(tree_of(&tree, graph, places));
    graph_free(&graph);
    return tree;
}
