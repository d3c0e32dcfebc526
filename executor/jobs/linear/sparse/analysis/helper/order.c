/* The fill-reducing ordering of M's columns: COLAMD, or METIS on the graph of M'M. */
#include "jobs/linear/sparse/analysis/helper/steps.h"
#include "jobs/linear/sparse/helper/dissect.h"
#include "jobs/linear/sparse/ordering/min_degree.h"

#include <colamd.h>
#include <stdlib.h>
#include <unistd.h>

/* With less work for each edge of M'M, METIS would take longer than it could save. */
#define WORTH_DISSECTING 1000.0

/* Up to here, COLAMD is quick on any matrix. */
enum { FEW_COLUMNS = 20000 };

/* NULL unless M'M has a dense core, on which COLAMD takes quadratic time and METIS gains nothing.
 */
static int32_t *places_around_core(const struct csr *matrix)
{
    struct pattern pattern = {matrix->rows, matrix->cols, matrix->starts, matrix->columns};
    struct graph graph;
    struct fill fill = {0};
    int32_t *places = NEW_INDICES(matrix->cols);
    helper_expect_memory(graph_of_product(&graph, pattern, false) &&
                         min_degree(graph, places, &fill));
    if (!fill.has_dense_core)
        free(places);
    return fill.has_dense_core ? places : NULL;
}

static int32_t *natural_places(int64_t cols)
{
    int32_t *places = NEW_INDICES(cols);
    for (int32_t col = 0; col < cols; col++)
        places[col] = col;
    return places;
}

static int32_t *colamd_places(const struct csr *transposed)
{
    int rows = (int)transposed->cols, cols = (int)transposed->rows, statistics[COLAMD_STATS];
    size_t length = colamd_recommended((int)transposed->nnz, rows, cols);
    int32_t *indices = NEW_INDICES((int64_t)length), *order = NEW_INDICES(cols + 1);
    for (int64_t entry = 0; entry < transposed->nnz; entry++)
        indices[entry] = transposed->columns[entry];
    for (int col = 0; col <= cols; col++)
        order[col] = (int32_t)transposed->starts[col];
    if (!colamd(rows, cols, (int)length, indices, order, NULL, statistics))
        _exit(EXIT_FAILURE);
    free(indices);
    int32_t *places = NEW_INDICES(cols);
    for (int place = 0; place < cols; place++)
        places[order[place]] = place;
    free(order);
    return places;
}

/* Counts the edges of M'M as far as `most`, and lists them when the graph has arrays. */
static int64_t visit_edges(struct graph *graph, const struct csr *matrix,
                           const struct csr *transposed, int64_t most)
{
    int32_t *seen_from = NEW_INDICES(matrix->cols);
    int64_t count = 0;
    for (int32_t col = 0; col < matrix->cols && count <= most; col++) {
        seen_from[col] = col + 1;
        for (int64_t held = transposed->starts[col]; held < transposed->starts[col + 1]; held++) {
            const int64_t *start = &matrix->starts[transposed->columns[held]];
            for (int64_t entry = start[0]; entry < start[1]; entry++) {
                int32_t other = matrix->columns[entry];
                if (seen_from[other] == col + 1)
                    continue;
                seen_from[other] = col + 1;
                if (graph->neighbours)
                    graph->neighbours[count] = other;
                count++;
            }
        }
        if (graph->starts)
            graph->starts[col + 1] = (int32_t)count;
    }
    free(seen_from);
    return count;
}

/* NULL when the graph has more than `most` edges. */
static int32_t *metis_places(const struct csr *matrix, const struct csr *transposed, int64_t most)
{
    struct graph graph = {.nodes = (int32_t)matrix->cols};
    int64_t edges = visit_edges(&graph, matrix, transposed, most);
    if (edges > most)
        return NULL;
    graph.starts = NEW_INDICES(matrix->cols + 1);
    graph.neighbours = NEW_INDICES(edges);
    visit_edges(&graph, matrix, transposed, most);
    return dissect_whole(graph);
}

struct column_tree order_columns(const struct csr *matrix, enum ordering asked)
{
    bool natural = asked == ORDERING_NATURAL;
    int32_t *first = natural                      ? natural_places(matrix->cols)
                     : matrix->cols > FEW_COLUMNS ? places_around_core(matrix)
                                                  : NULL;
    bool may_dissect = asked == ORDERING_AUTO && !first;
    struct csr transposed = pattern_transposed(matrix);
    struct column_tree best =
        tree_build(matrix, &transposed, first ? first : colamd_places(&transposed));
    best.ordering = natural ? ORDERING_NATURAL : ORDERING_AMD;
    int64_t most_edges = asked == ORDERING_METIS ? INT32_MAX
                         : may_dissect           ? (int64_t)(best.work / WORTH_DISSECTING)
                                                 : -1;
    int32_t *places = metis_places(matrix, &transposed, min64(most_edges, INT32_MAX));
    if (places) {
        struct column_tree dissected = tree_build(matrix, &transposed, places);
        dissected.ordering = ORDERING_METIS;
        bool better = asked == ORDERING_METIS || dissected.work < best.work;
        tree_free(better ? &best : &dissected);
        if (better)
            best = dissected;
    }
    pattern_free(&transposed);
    return best;
}
