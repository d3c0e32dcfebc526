/* The elimination tree of M'M and the row lengths of R, from M alone, by the methods of Liu and of
 * Gilbert, Ng and Peyton. */
#include "jobs/linear/sparse/analysis/helper/steps.h"
#include "jobs/linear/sparse/ordering/counts.h"

#include <stdlib.h>
#include <string.h>

static int32_t *new_unset(int64_t count)
{
    return memset(NEW_INDICES(count), -1, count * sizeof(int32_t));
}

struct row_chains chain_rows(const struct csr *matrix, const int32_t *places)
{
    struct row_chains chains = {new_unset(matrix->cols), NEW_INDICES(matrix->rows)};
    for (int64_t row = matrix->rows - 1; row >= 0; row--) {
        int64_t first = matrix->cols;
        for (int64_t entry = matrix->starts[row]; entry < matrix->starts[row + 1]; entry++)
            first = min64(first, places[matrix->columns[entry]]);
        if (first == matrix->cols)
            continue;
        chains.next[row] = chains.heads[first];
        chains.heads[first] = (int32_t)row;
    }
    return chains;
}

void chains_free(struct row_chains *chains)
{
    free(chains->heads);
    free(chains->next);
}

static int32_t *find_parents(const struct csr *transposed, const int32_t *places)
{
    int64_t order = transposed->rows;
    int32_t *parents = new_unset(order), *shortcuts = new_unset(order);
    int32_t *columns = NEW_INDICES(order), *last_in_row = new_unset(transposed->cols);
    for (int32_t col = 0; col < order; col++)
        columns[places[col]] = col;
    for (int32_t place = 0; place < order; place++) {
        const int64_t *start = &transposed->starts[columns[place]];
        for (int64_t entry = start[0]; entry < start[1]; entry++) {
            int32_t *last = &last_in_row[transposed->columns[entry]];
            for (int32_t node = *last, above; node >= 0 && node != place; node = above) {
                above = shortcuts[node];
                shortcuts[node] = place;
                if (above < 0)
                    parents[node] = place;
            }
            *last = place;
        }
    }
    free(shortcuts);
    free(columns);
    free(last_in_row);
    return parents;
}

int32_t *subtree_sizes(const int32_t *parents, int64_t order)
{
    int32_t *sizes = NEW_INDICES(order);
    for (int64_t node = 0; node < order; node++) {
        sizes[node]++;
        if (parents[node] >= 0)
            sizes[parents[node]] += sizes[node];
    }
    return sizes;
}

/* Hands each node the end of a range of labels, from the roots down. Children keep their order,
 * except that the one with the longest row of R comes last, where it can merge with its parent. */
static int32_t *postorder_labels(const struct column_tree *tree, int64_t order)
{
    int32_t *sizes = subtree_sizes(tree->parents, order), *longest = new_unset(order);
    for (int32_t node = 0; node < order; node++) {
        int32_t parent = tree->parents[node];
        if (parent >= 0 &&
            (longest[parent] < 0 || tree->counts[node] >= tree->counts[longest[parent]]))
            longest[parent] = node;
    }
    int32_t *labels = NEW_INDICES(order), *free_end = NEW_INDICES(order);
    int32_t roots_end = (int32_t)order;
    for (int64_t node = order - 1; node >= 0; node--) {
        int32_t parent = tree->parents[node];
        if (parent >= 0 && longest[parent] == node) {
            labels[node] = labels[parent] - 1;
        } else {
            int32_t *end = parent >= 0 ? &free_end[parent] : &roots_end;
            labels[node] = *end - 1;
            *end -= sizes[node];
        }
        free_end[node] = labels[node] - (longest[node] >= 0 ? sizes[longest[node]] : 0);
    }
    free(sizes);
    free(longest);
    free(free_end);
    return labels;
}

static void postorder(struct column_tree *tree, int64_t order)
{
    int32_t *labels = postorder_labels(tree, order);
    int32_t *parents = NEW_INDICES(order), *counts = NEW_INDICES(order);
    for (int64_t i = 0; i < order; i++) {
        parents[labels[i]] = tree->parents[i] < 0 ? -1 : labels[tree->parents[i]];
        counts[labels[i]] = tree->counts[i];
        tree->places[i] = labels[tree->places[i]];
    }
    free(labels);
    free(tree->parents);
    free(tree->counts);
    tree->parents = parents;
    tree->counts = counts;
}

/* Column j of R is the union of the paths up to j from the first columns of the rows that hold j.
 * Each path adds one at its start, and takes one where it meets the path before it, or past j. */
static void count_entries(struct column_tree *tree, const struct csr *matrix)
{
    int64_t order = matrix->cols;
    struct row_chains chains = chain_rows(matrix, tree->places);
    int32_t *sets = new_unset(order), *last_start = new_unset(order), *counts = tree->counts;
    for (int32_t node = 0; node < order; node++) {
        for (int32_t row = chains.heads[node]; row >= 0; row = chains.next[row])
            for (int64_t entry = matrix->starts[row]; entry < matrix->starts[row + 1]; entry++) {
                int32_t *last = &last_start[tree->places[matrix->columns[entry]]];
                counts[node]++;
                if (*last >= 0)
                    counts[find_set(sets, *last)]--;
                *last = node;
            }
        counts[node] += last_start[node] < 0;
        if (tree->parents[node] >= 0)
            counts[tree->parents[node]]--;
        sets[node] = tree->parents[node];
    }
    for (int64_t node = 0; node < order; node++) {
        if (tree->parents[node] >= 0)
            counts[tree->parents[node]] += counts[node];
        tree->work += (double)counts[node] * counts[node];
    }
    free(sets);
    free(last_start);
    chains_free(&chains);
}

struct column_tree tree_build(const struct csr *matrix, const struct csr *transposed,
                              int32_t *places)
{
    struct column_tree tree = {.places = places,
                               .parents = find_parents(transposed, places),
                               .counts = NEW_INDICES(matrix->cols)};
    postorder(&tree, matrix->cols);
    count_entries(&tree, matrix);
    postorder(&tree, matrix->cols);
    return tree;
}

void tree_free(struct column_tree *tree)
{
    free(tree->places);
    free(tree->parents);
    free(tree->counts);
}
