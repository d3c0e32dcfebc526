#include "jobs/linear/sparse/analysis/frontier.h"

#include <stdlib.h>

enum { MOST_TIES = 255, TAKEN = -1 };

/* In a circular list of those with as many ties, whose head is node -ties. Once taken, `next` is
 * its place. */
struct waiting {
    int32_t ties, next, previous;
};

bool frontier_start(struct frontier *frontier, int64_t count, bool is_breadth_first)
{
    struct waiting *all = calloc(MOST_TIES + count, sizeof *all);
    *frontier = (struct frontier){all ? all + MOST_TIES : NULL,
                                  .counted_ties = is_breadth_first ? 1 : MOST_TIES};
    for (int32_t ties = 1; all && ties <= MOST_TIES; ties++)
        frontier->nodes[-ties] = (struct waiting){ties, -ties, -ties};
    return all;
}

void frontier_free(struct frontier *frontier)
{
    if (frontier->nodes)
        free(frontier->nodes - MOST_TIES);
    frontier->nodes = NULL;
}

static void leave_list(struct waiting *nodes, int32_t node)
{
    nodes[nodes[node].previous].next = nodes[node].next;
    nodes[nodes[node].next].previous = nodes[node].previous;
}

void frontier_add_tie(struct frontier *frontier, int32_t node)
{
    struct waiting *nodes = frontier->nodes;
    if (nodes[node].ties == TAKEN || nodes[node].ties == frontier->counted_ties)
        return;
    if (nodes[node].ties)
        leave_list(nodes, node);
    int32_t ties = nodes[node].ties + 1, last = nodes[-ties].previous;
    nodes[node] = (struct waiting){ties, -ties, last};
    nodes[last].next = nodes[-ties].previous = node;
    if (ties > frontier->most_ties)
        frontier->most_ties = ties;
}

int32_t frontier_take(struct frontier *frontier)
{
    struct waiting *nodes = frontier->nodes;
    while (frontier->most_ties && nodes[-frontier->most_ties].next < 0)
        frontier->most_ties--;
    if (!frontier->most_ties)
        return -1;
    int32_t node = nodes[-frontier->most_ties].next;
    leave_list(nodes, node);
    nodes[node] = (struct waiting){TAKEN, .next = frontier->taken++};
    return node;
}

int32_t frontier_place(const struct frontier *frontier, int32_t node)
{
    return frontier->nodes[node].ties == TAKEN ? frontier->nodes[node].next : INT32_MAX;
}
