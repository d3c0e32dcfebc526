/* The tree by Liu's method (1986), and the counts by that of Gilbert, Ng and Peyton (1994). */
#include "jobs/linear/sparse/ordering/counts.h"

#include <stdlib.h>
#include <string.h>

static void find_parents(struct elimination_tree *tree, struct graph graph, const int32_t *places,
                         int32_t *shortcuts)
{
    for (int32_t place = 0; place < tree->nodes; place++) {
        const int32_t *start = &graph.starts[tree->order[place]];
        tree->parents[place] = shortcuts[place] = -1;
        for (int32_t edge = start[0]; edge < start[1]; edge++)
            for (int32_t at = places[graph.neighbours[edge]], above; at >= 0 && at < place;
                 at = above) {
                above = shortcuts[at];
                shortcuts[at] = place;
                if (above < 0)
                    tree->parents[at] = place;
            }
    }
}

/* `ends` first holds the size of each subtree, and then where its room for children ends. */
static void list_postorder(const struct elimination_tree *tree, int32_t *postorder, int32_t *ends)
{
    int32_t roots_end = tree->nodes;
    memset(ends, 0, tree->nodes * sizeof *ends);
    for (int32_t place = 0; place < tree->nodes; place++) {
        ends[place]++;
        if (tree->parents[place] >= 0)
            ends[tree->parents[place]] += ends[place];
    }
    for (int32_t place = tree->nodes - 1; place >= 0; place--) {
        int32_t *end = tree->parents[place] < 0 ? &roots_end : &ends[tree->parents[place]];
        int32_t label = *end - 1;
        *end -= ends[place];
        postorder[ends[place] = label] = place;
    }
}

/* Row i of the factor is the union of the paths up to i from its earlier neighbours. Each path adds
 * one at its start, and takes one where it meets the path before it, or past i. */
static void count_entries(struct elimination_tree *tree, struct graph graph, const int32_t *places,
                          const int32_t *postorder, int32_t *sets, int32_t *last_starts)
{
    int32_t *counts = tree->counts;
    memset(sets, -1, tree->nodes * sizeof *sets);
    memset(last_starts, -1, tree->nodes * sizeof *last_starts);
    for (int32_t label = 0; label < tree->nodes; label++) {
        int32_t place = postorder[label], *start = &graph.starts[tree->order[place]];
        for (int32_t edge = start[0]; edge < start[1]; edge++) {
            int32_t row = places[graph.neighbours[edge]];
            if (row < place)
                continue;
            counts[place]++;
            if (last_starts[row] >= 0)
                counts[find_set(sets, last_starts[row])]--;
            last_starts[row] = place;
        }
        counts[place] += last_starts[place] < 0;
        sets[place] = tree->parents[place];
        if (sets[place] >= 0)
            counts[sets[place]] += counts[place] - 1;
    }
}

bool tree_of(struct elimination_tree *tree, struct graph graph, const int32_t *places)
{
    int64_t room = graph.nodes + 1;
    int32_t *own = calloc(3 * room, sizeof *own), *work = calloc(3 * room, sizeof *work);
    if (!own || !work) {
        free(own);
        free(work);
        return false;
    }
    *tree = (struct elimination_tree){graph.nodes, own, own + room, own + 2 * room};
    for (int32_t node = 0; node < graph.nodes; node++)
        tree->order[places[node]] = node;
    find_parents(tree, graph, places, work);
    list_postorder(tree, work, work + room);
    count_entries(tree, graph, places, work, work + room, work + 2 * room);
    free(work);
    return true;
}

bool fill_of(struct fill *fill, struct graph graph, const int32_t *places)
{
    struct elimination_tree tree;
    if (!tree_of(&tree, graph, places))
        return false;
    *fill = (struct fill){0};
    for (int32_t place = 0, pivots = 1; place < tree.nodes; place++, pivots++)
        if (tree.parents[place] != place + 1 || tree.counts[place + 1] >= tree.counts[place]) {
            fill_add_front(fill, pivots, tree.counts[place] - 1);
            pivots = 0;
        }
    free(tree.order);
    return true;
}
