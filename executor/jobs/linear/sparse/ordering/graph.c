#include "jobs/linear/sparse/ordering/graph.h"

#include <stdlib.h>

/* Joins node first_row + i to node first_col + j for each entry (i, j). Without `neighbours` it
 * counts; with them it fills each list from its end. */
static void join(struct graph *graph, struct pattern pattern, int32_t first_row, int32_t first_col)
{
    for (int64_t row = pattern.rows - 1; row >= 0; row--)
        for (int64_t entry = pattern.starts[row + 1] - 1; entry >= pattern.starts[row]; entry--) {
            int32_t from = first_row + (int32_t)row, to = first_col + pattern.columns[entry];
            if (from == to || pattern.columns[entry] >= pattern.cols)
                continue;
            if (graph->neighbours) {
                graph->neighbours[--graph->starts[from]] = to;
                graph->neighbours[--graph->starts[to]] = from;
            } else {
                graph->starts[from]++;
                graph->starts[to]++;
            }
        }
}

static bool build(struct graph *graph, struct pattern pattern, int32_t first_row, int32_t first_col)
{
    if (!(graph->starts = calloc(graph->nodes + 1, sizeof *graph->starts)))
        return false;
    join(graph, pattern, first_row, first_col);
    for (int32_t node = 0; node < graph->nodes; node++)
        graph->starts[node + 1] += graph->starts[node];
    if (!(graph->neighbours = calloc(graph->starts[graph->nodes] + 1, sizeof *graph->neighbours)))
        return false;
    join(graph, pattern, first_row, first_col);
    return true;
}

static bool drop_repeated_edges(struct graph *graph)
{
    int32_t *seen_from = calloc(graph->nodes + 1, sizeof *seen_from), count = 0;
    if (!seen_from)
        return false;
    for (int32_t node = 0; node < graph->nodes; node++) {
        int32_t start = graph->starts[node];
        graph->starts[node] = count;
        for (int32_t edge = start; edge < graph->starts[node + 1]; edge++)
            if (seen_from[graph->neighbours[edge]] != node + 1) {
                seen_from[graph->neighbours[edge]] = node + 1;
                graph->neighbours[count++] = graph->neighbours[edge];
            }
    }
    graph->starts[graph->nodes] = count;
    free(seen_from);
    int32_t *shorter = reallocarray(graph->neighbours, count + 1, sizeof *shorter);
    graph->neighbours = shorter ? shorter : graph->neighbours;
    return true;
}

bool graph_of_sum(struct graph *graph, struct pattern pattern)
{
    *graph = (struct graph){.nodes = (int32_t)pattern.rows};
    return build(graph, pattern, 0, 0) && drop_repeated_edges(graph);
}

bool graph_of_product(struct graph *graph, struct pattern pattern, bool transposed)
{
    int32_t rows = (int32_t)pattern.rows, cols = (int32_t)pattern.cols;
    *graph = (struct graph){rows + cols, .cliques = transposed ? cols : rows};
    return build(graph, pattern, transposed ? 0 : cols, transposed ? rows : 0);
}

void graph_free(struct graph *graph)
{
    free(graph->starts);
    free(graph->neighbours);
    *graph = (struct graph){0};
}
