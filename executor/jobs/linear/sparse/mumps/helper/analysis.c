/* LU's ordering. Given one, MUMPS no longer moves columns to strengthen the diagonal, so a first
 * analysis finds that matching, with minimum degree as the ordering to beat. */
#include "jobs/linear/sparse/helper/helper.h"
#include "jobs/linear/sparse/mumps/mumps.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PORD = 4, QUASI_DENSE_AMD = 6, STRUCTURALLY_SINGULAR = -6 };

/* With fewer flops for each entry of the matrix, METIS would take longer than it could save. */
#define WORTH_DISSECTING 2000.0
#define WORTH_A_THIRD_TRY 20000.0

/* Returns the flops of that ordering. */
static double match_and_order(struct triplets *matrix, int32_t *column_places, int32_t *places)
{
    int64_t order = matrix->shape.rows;
    /* MUMPS moves the columns in the array that it is given. */
    struct triplets copy = *matrix;
    copy.columns = NEW_INDICES(matrix->shape.nnz);
    memcpy(copy.columns, matrix->columns, matrix->shape.nnz * sizeof *copy.columns);
    mumps_begin(matrix->shape.type);
    mumps_set_matrix(&copy, NULL);
    mumps_control(CONTROL_ORDERING, QUASI_DENSE_AMD);
    int error = mumps_run(MUMPS_ANALYSE);
    if (error == STRUCTURALLY_SINGULAR) { /* factoring will name the column */
        mumps_control(CONTROL_MATCHING, 0);
        error = mumps_run(MUMPS_ANALYSE);
    }
    if (error)
        _exit(EXIT_FAILURE);
    const int32_t *moved = mumps_moved_columns();
    for (int32_t i = 0; i < order; i++)
        column_places[moved ? moved[i] - 1 : i] = i;
    memcpy(places, mumps_places(), order * sizeof *places);
    double flops = mumps_flops();
    mumps_run(MUMPS_END);
    free(copy.columns);
    for (int64_t entry = 0; entry < matrix->shape.nnz; entry++)
        matrix->columns[entry] = column_places[matrix->columns[entry] - 1] + 1;
    return flops;
}

static void drop_repeated_edges(struct graph *graph)
{
    int32_t *seen_from = NEW_INDICES(graph->nodes), count = 0;
    for (int32_t node = 0; node < graph->nodes; node++) {
        int32_t start = graph->starts[node];
        graph->starts[node] = count;
        seen_from[node] = node + 1;
        for (int32_t edge = start; edge < graph->starts[node + 1]; edge++)
            if (seen_from[graph->neighbours[edge]] != node + 1) {
                seen_from[graph->neighbours[edge]] = node + 1;
                graph->neighbours[count++] = graph->neighbours[edge];
            }
    }
    graph->starts[graph->nodes] = count;
    graph->neighbours = helper_resize(graph->neighbours, count, sizeof *graph->neighbours);
    free(seen_from);
}

static struct graph symmetric_graph(const struct triplets *matrix)
{
    int64_t nnz = matrix->shape.nnz;
    struct graph graph = {(int32_t)matrix->shape.rows, NEW_INDICES(matrix->shape.rows + 1),
                          NEW_INDICES(2 * nnz)};
    for (int64_t entry = 0; entry < nnz; entry++) {
        graph.starts[matrix->rows[entry] - 1]++;
        graph.starts[matrix->columns[entry] - 1]++;
    }
    for (int32_t node = 0; node < graph.nodes; node++)
        graph.starts[node + 1] += graph.starts[node];
    for (int64_t entry = 0; entry < nnz; entry++) {
        int32_t row = matrix->rows[entry] - 1, col = matrix->columns[entry] - 1;
        graph.neighbours[--graph.starts[row]] = col;
        graph.neighbours[--graph.starts[col]] = row;
    }
    drop_repeated_edges(&graph);
    return graph;
}

static struct analysis predict(const struct triplets *matrix, int32_t *places, int ordering)
{
    const struct analysis_request *shape = &matrix->shape;
    mumps_begin(shape->type);
    mumps_set_matrix(matrix, places);
    if (mumps_run(MUMPS_ANALYSE))
        _exit(EXIT_FAILURE);
    int64_t entries = mumps_fact(FACT_FACTOR_ENTRIES);
    uint64_t given = shape->nnz * (2 * sizeof(int32_t) + element_size(shape->type)) +
                     shape->rows * sizeof(int32_t);
    struct analysis analysis = analysis_of(shape, JOB_LU);
    analysis.ordering = ordering;
    analysis.factor_entries = entries < 0 ? -entries * 1000000 : entries;
    analysis.front_rows = analysis.front_cols = mumps_fact(FACT_LARGEST_FRONT);
    analysis.flops = mumps_flops();
    analysis.lu = (struct lu_sizes){
        given + (uint64_t)mumps_fact(FACT_IN_CORE_MEGABYTES) * MUMPS_MEGABYTE,
        given + (uint64_t)mumps_fact(FACT_OUT_OF_CORE_MEGABYTES) * MUMPS_MEGABYTE};
    mumps_run(MUMPS_END);
    return analysis;
}

static int32_t *metis_places(const struct triplets *matrix)
{
    int32_t *places = graph_dissect(symmetric_graph(matrix));
    for (int64_t i = 0; i < matrix->shape.rows; i++)
        places[i]++;
    return places;
}

static int32_t *pord_places(const struct triplets *matrix)
{
    int32_t *places = NEW_INDICES(matrix->shape.rows);
    mumps_begin(matrix->shape.type);
    mumps_set_matrix(matrix, NULL);
    mumps_control(CONTROL_ORDERING, PORD);
    mumps_control(CONTROL_MATCHING, 0);
    if (mumps_run(MUMPS_ANALYSE))
        _exit(EXIT_FAILURE);
    memcpy(places, mumps_places(), matrix->shape.rows * sizeof *places);
    mumps_run(MUMPS_END);
    return places;
}

static void try_ordering(const struct triplets *matrix, int ordering, int32_t *places,
                         struct analysis *best)
{
    int32_t *trial = ordering == ORDERING_METIS ? metis_places(matrix) : pord_places(matrix);
    struct analysis analysis = predict(matrix, trial, ordering);
    if (matrix->shape.ordering == ORDERING_METIS || analysis.flops < best->flops) {
        *best = analysis;
        memcpy(places, trial, matrix->shape.rows * sizeof *places);
    }
    free(trial);
}

void lu_analyse(struct triplets *matrix)
{
    int64_t order = matrix->shape.rows, nnz = matrix->shape.nnz;
    enum ordering asked = matrix->shape.ordering;
    int32_t *tables = NEW_INDICES(2 * order), *places = tables + order;
    struct analysis best = {.ordering = asked == ORDERING_NATURAL ? ORDERING_NATURAL : ORDERING_AMD,
                            .flops = match_and_order(matrix, tables, places)};
    for (int32_t i = 0; asked == ORDERING_NATURAL && i < order; i++)
        places[i] = i + 1;
    bool worth_it = asked == ORDERING_AUTO && best.flops > WORTH_DISSECTING * (double)nnz;
    if ((worth_it || asked == ORDERING_METIS) && 2 * nnz < INT32_MAX)
        try_ordering(matrix, ORDERING_METIS, places, &best);
    /* PORD often does better still on meshes, and can be very slow on other graphs. */
    if (worth_it && best.ordering == ORDERING_METIS && best.flops > WORTH_A_THIRD_TRY * (double)nnz)
        try_ordering(matrix, ORDERING_PORD, places, &best);
    if (best.ordering == ORDERING_NATURAL || best.ordering == ORDERING_AMD)
        best = predict(matrix, places, best.ordering);
    for (int64_t i = 0; i < order; i++)
        places[i]--;
    best.tables_bytes = 2 * order * sizeof *tables;
    best.heap_peak_bytes = heap_peak();
    best.heap_last_bytes = heap_in_use();
    helper_send(&best, sizeof best);
    helper_send(tables, best.tables_bytes);
    free(tables);
}
