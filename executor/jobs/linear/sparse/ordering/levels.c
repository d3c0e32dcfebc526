#include "jobs/linear/sparse/ordering/levels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { UNSEEN = -1, PLACED = -2 };
enum { SEARCHES = 4, LEAST_SPLIT_NODES = 6, LEAST_TASK_NODES = 2000, MOST_IMBALANCE = 5 };

/* Each part is a range of `order`. Its neighbours outside it are separators, and so PLACED. */
struct dissection {
    struct graph graph;
    int32_t *order, *queue;
    int32_t *levels, *distances; /* by node: from the last root, and from the nearest root */
};

struct range {
    int32_t start, end;
};

/* Lists the part by levels, in the same range of `queue`. An empty level comes between components.
 */
static void search(const struct dissection *self, struct range part, int32_t root)
{
    const struct graph *graph = &self->graph;
    int32_t *queue = self->queue, *levels = self->levels, end = part.start, unseen = part.start;
    for (int32_t at = part.start; at < part.end; at++)
        levels[self->order[at]] = UNSEEN;
    for (int32_t at = part.start; at < part.end; at++) {
        if (at == end) {
            while (levels[root] != UNSEEN)
                root = self->order[unseen++];
            levels[root] = at > part.start ? levels[queue[at - 1]] + 2 : 0;
            queue[end++] = root;
        }
        for (int32_t edge = graph->starts[queue[at]]; edge < graph->starts[queue[at] + 1]; edge++)
            if (levels[graph->neighbours[edge]] == UNSEEN) {
                levels[graph->neighbours[edge]] = levels[queue[at]] + 1;
                queue[end++] = graph->neighbours[edge];
            }
    }
}

static int32_t degree(const struct dissection *self, int32_t node)
{
    return self->graph.starts[node + 1] - self->graph.starts[node];
}

/* The first root was any node, so the second starts the count afresh. */
static int32_t farthest(const struct dissection *self, struct range part, bool afresh)
{
    int32_t *distances = self->distances, best = self->queue[part.start];
    for (int32_t at = part.start; at < part.end; at++) {
        int32_t node = self->queue[at];
        if (afresh || self->levels[node] < distances[node])
            distances[node] = self->levels[node];
        if (distances[node] > distances[best] ||
            (distances[node] == distances[best] && degree(self, node) < degree(self, best)))
            best = node;
    }
    return best;
}

static double cut_ratio(struct range part, struct range cut)
{
    double before = cut.start - part.start, after = part.end - cut.end;
    if (MOST_IMBALANCE * fmin(before, after) < part.end - part.start)
        return INFINITY;
    return (cut.end - cut.start + 0.01) / (before * after);
}

static struct range best_level(const struct dissection *self, struct range part)
{
    struct range best = {part.start, part.start}, cut = best;
    for (int32_t level = 0; cut.end < part.end; level++) {
        cut.start = cut.end;
        while (cut.end < part.end && self->levels[self->queue[cut.end]] == level)
            cut.end++;
        best = cut_ratio(part, cut) < cut_ratio(part, best) ? cut : best;
    }
    return best;
}

/* The nodes of a level that have no neighbour in the next go to the side before it. */
static struct range trimmed(const struct dissection *self, struct range cut)
{
    const struct graph *graph = &self->graph;
    for (int32_t at = cut.start; at < cut.end; at++) {
        int32_t node = self->queue[at], edge = graph->starts[node], end = graph->starts[node + 1];
        while (edge < end && self->levels[graph->neighbours[edge]] <= self->levels[node])
            edge++;
        if (edge == end) {
            self->queue[at] = self->queue[cut.start];
            self->queue[cut.start++] = node;
        }
    }
    return cut;
}

// NOLINTNEXTLINE(misc-no-recursion)
static void split(const struct dissection *self, struct range part)
{
    int32_t *order = self->order, *queue = self->queue, size = part.end - part.start;
    struct range best = {part.start, part.start};
    for (int32_t turn = 0, root = order[part.start]; size >= LEAST_SPLIT_NODES && turn < SEARCHES;
         turn++) {
        search(self, part, root);
        root = farthest(self, part, turn < 2);
        struct range cut = trimmed(self, best_level(self, part));
        if (cut_ratio(part, cut) < cut_ratio(part, best)) {
            best = cut;
            memcpy(order + part.start, queue + part.start,
                   (cut.start - part.start) * sizeof *order);
            memcpy(order + cut.start, queue + cut.end, (part.end - cut.end) * sizeof *order);
            memcpy(order + part.end - (cut.end - cut.start), queue + cut.start,
                   (cut.end - cut.start) * sizeof *order);
        }
    }
    if (best.start == part.start)
        return;
    int32_t separator = part.end - (best.end - best.start);
    for (int32_t at = separator; at < part.end; at++)
        self->levels[order[at]] = PLACED;
    struct range before = {part.start, best.start}, after = {best.start, separator};
#pragma omp task if (size >= LEAST_TASK_NODES)
    split(self, before);
    split(self, after);
}

/* The levels are kept in `places`, until those are known. With no threads it only searches. */
static bool find_places(struct graph graph, int32_t *places, int threads)
{
    int64_t room = graph.nodes + 1;
    int32_t *order = calloc(3 * room, sizeof *order);
    if (!order)
        return false;
    struct dissection self = {graph, order, order + room, places, order + 2 * room};
    struct range all = {0, graph.nodes};
    for (int32_t node = 0; node < graph.nodes; node++)
        order[node] = node;
    if (threads) {
#pragma omp parallel num_threads(threads)
#pragma omp single
        split(&self, all);
    } else {
        search(&self, all, graph.nodes / 2);
    }
    for (int32_t place = 0; place < graph.nodes; place++)
        places[(threads ? order : self.queue)[place]] = place;
    free(order);
    return true;
}

bool dissect_by_levels(struct graph graph, int32_t *places, int threads)
{
    return find_places(graph, places, threads);
}

bool order_by_levels(struct graph graph, int32_t *places)
{
    return find_places(graph, places, 0);
}
