/* Nested dissection by METIS. The first separators are found one by one, so that threads can take
 * the parts. The ordering is the same with any number of threads. */
#include "jobs/linear/sparse/helper/dissect.h"

#include "jobs/linear/sparse/child.h"
#include "jobs/linear/sparse/helper/helper.h"

#include <metis.h>
#include <stdlib.h>
#include <unistd.h>

_Static_assert(sizeof(idx_t) == sizeof(int32_t), "METIS must have 32-bit indices");

enum { SPLIT_LEVELS = 5, LEAST_SPLIT_NODES = 20000, SEPARATOR = 2 };
/* A higher degree means several unknowns at a point, which only METIS_NodeND merges. */
enum { MOST_SPLIT_DEGREE = 30 };

/* METIS seeds rand at each call. Each thread gets its own, with glibc's sequence. */
static _Thread_local struct random_data generator;
static _Thread_local int32_t generator_state[32];

void srand(unsigned seed)
{
    generator = (struct random_data){0};
    initstate_r(seed, (char *)generator_state, sizeof generator_state, &generator);
}

int rand(void)
{
    int32_t value;
    if (!generator.state)
        srand(1); // NOLINT(cert-msc32-c,cert-msc51-cpp)
    random_r(&generator, &value);
    return value;
}

static void expect_done(int outcome)
{
    if (outcome != METIS_OK)
        _exit(outcome == METIS_ERROR_MEMORY ? CHILD_OUT_OF_MEMORY : EXIT_FAILURE);
}

int32_t *dissect_whole(struct graph graph)
{
    int32_t *order = NEW_INDICES(graph.nodes), *places = NEW_INDICES(graph.nodes);
    if (graph.nodes)
        expect_done(
            METIS_NodeND(&graph.nodes, graph.starts, graph.neighbours, NULL, NULL, order, places));
    free(order);
    graph_free(&graph);
    return places;
}

/* NULL for a graph that is not worth splitting. */
static int32_t *dissect_sides(struct graph graph)
{
    int32_t edges = graph.starts[graph.nodes], size;
    if (graph.nodes < LEAST_SPLIT_NODES || !edges || edges / graph.nodes > MOST_SPLIT_DEGREE)
        return NULL;
    int32_t *sides = NEW_INDICES(graph.nodes);
    expect_done(METIS_ComputeVertexSeparator(&graph.nodes, graph.starts, graph.neighbours, NULL,
                                             NULL, &size, sides));
    return sides;
}

struct graph graph_side(struct graph graph, const int32_t *sides, const int32_t *indices,
                        int32_t side, int32_t nodes)
{
    int32_t count = 0;
    for (int32_t node = 0; node < graph.nodes; node++)
        count += sides[node] == side ? graph.starts[node + 1] - graph.starts[node] : 0;
    struct graph part = {nodes, NEW_INDICES(nodes + 1), .neighbours = NEW_INDICES(count)};
    count = 0;
    for (int32_t node = 0; node < graph.nodes; node++) {
        if (sides[node] != side)
            continue;
        for (int32_t edge = graph.starts[node]; edge < graph.starts[node + 1]; edge++)
            if (sides[graph.neighbours[edge]] == side)
                part.neighbours[count++] = indices[graph.neighbours[edge]];
        part.starts[indices[node] + 1] = count;
    }
    return part;
}

// NOLINTNEXTLINE(misc-no-recursion)
static int32_t *split(struct graph graph, int32_t *sides, int level)
{
    if (!sides)
        return dissect_whole(graph);
    int32_t nodes = graph.nodes, counts[3] = {0}, *places = NEW_INDICES(nodes), *within[2];
    for (int32_t node = 0; node < nodes; node++)
        places[node] = counts[sides[node]]++;
    struct graph parts[] = {graph_side(graph, sides, places, 0, counts[0]),
                            graph_side(graph, sides, places, 1, counts[1])};
    graph_free(&graph);
    for (int side = 0; side < 2; side++) {
#pragma omp task shared(within, parts)
        within[side] =
            split(parts[side], level < SPLIT_LEVELS ? dissect_sides(parts[side]) : NULL, level + 1);
    }
#pragma omp taskwait
    int32_t firsts[] = {0, counts[0], counts[0] + counts[1]};
    for (int32_t node = 0; node < nodes; node++)
        places[node] =
            firsts[sides[node]] +
            (sides[node] == SEPARATOR ? places[node] : within[sides[node]][places[node]]);
    free(within[0]);
    free(within[1]);
    free(sides);
    return places;
}

int32_t *dissect(struct graph graph, int threads)
{
    int32_t *places = NULL, *sides = dissect_sides(graph);
#pragma omp parallel num_threads(threads) if (sides)
#pragma omp single
    places = split(graph, sides, 1);
    return places;
}
