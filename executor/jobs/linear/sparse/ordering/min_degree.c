/* Approximate minimum degree on the quotient graph, after Amestoy, Davis and Duff (1996).
 *
 * Once a random graph has one large clique, every further pivot goes through all of it, which takes
 * quadratic time and saves little. So this stops there, which no library's version does. */
#include "jobs/linear/sparse/ordering/min_degree.h"

#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>

enum { NONE = -1, TABLES = 10 };
/* In place of a variable's count of elements. */
enum { ELEMENT = -1, MERGED = -2, POSTPONED = -3 };
enum { MOST_HUBS = 128, LEAST_HUB_DEGREE = 256 };
/* It stops past this much work, when the least degree is a third of the variables left. */
enum { WORK_PER_EDGE = 20, LEAST_WORK = 20000000, CORE_RATIO = 3 };

/* METIS takes as long for an entry as about three times this many flops of Cholesky. */
#define WORTH_DISSECTING 5000.0

struct quotient {
    int32_t nodes, variables;
    /* A variable lists its elements and then its variables; an element, its variables. */
    int32_t *lists, *starts, *lengths, *elements;
    int64_t end, capacity;
    int32_t *weights;       /* of supervariables; negative while in the pivot's element */
    int32_t *degrees;       /* for an element, the weight of its variables */
    int32_t *marks;         /* 0 for an absorbed element */
    int32_t stamp, largest; /* no mark is further past the stamp than the largest element */
    /* Variables are chained by degree, or by hash. For a merged one `next` is the one it joined,
     * and for a pivot `previous` is its first place. */
    int32_t *heads, *buckets, *next, *previous;
    int32_t *dense; /* at most this many postponed variables are its neighbours */
    int32_t postponed, placed, left, least;
    int64_t work;
    struct fill fill;
};

static int64_t capacity_for(int64_t nodes, int64_t listed_edges)
{
    return listed_edges + listed_edges / 5 + nodes + 1;
}

uint64_t min_degree_bytes(int64_t nodes, int64_t listed_edges)
{
    return sizeof(int32_t) * (capacity_for(nodes, listed_edges) + (TABLES + 1) * (nodes + 1));
}

static void chain(struct quotient *self, int32_t node)
{
    int32_t degree = self->degrees[node], first = self->heads[degree];
    self->next[node] = first;
    self->previous[node] = NONE;
    if (first != NONE)
        self->previous[first] = node;
    self->heads[degree] = node;
    self->least = degree < self->least ? degree : self->least;
}

static void unchain(struct quotient *self, int32_t node)
{
    int32_t before = self->previous[node], after = self->next[node];
    *(before == NONE ? &self->heads[self->degrees[node]] : &self->next[before]) = after;
    if (after != NONE)
        self->previous[after] = before;
}

/* A node that is absorbed or merged passes its dense neighbours on. */
static void retire(struct quotient *self, int32_t node, int32_t heir)
{
    self->dense[heir] = (int32_t)min64(self->dense[heir] + self->dense[node], self->postponed);
    self->marks[node] = self->lengths[node] = 0;
}

static void merge(struct quotient *self, int32_t node, int32_t into)
{
    self->weights[into] += self->weights[node];
    self->weights[node] = 0;
    self->elements[node] = MERGED;
    self->next[node] = into;
    retire(self, node, into);
}

/* Each neighbour of a hub goes through its whole list. So the few largest are postponed too. */
static int64_t longest_variable(const struct quotient *self, int64_t dense)
{
    for (int64_t longest = dense;; longest /= 2) {
        int64_t hubs = 0;
        for (int32_t node = 0; node < self->variables; node++)
            hubs += self->starts[node + 1] - self->starts[node] > longest / 2;
        if (hubs > MOST_HUBS || longest / 2 < LEAST_HUB_DEGREE)
            return longest;
    }
}

static void set_up(struct quotient *self)
{
    int64_t dense = (int64_t)(DENSE_FACTOR * sqrt(self->variables));
    int64_t longest = longest_variable(self, dense);
    for (int32_t node = 0; node < self->nodes; node++) {
        int32_t length = self->starts[node + 1] - self->starts[node];
        bool is_variable = node < self->variables,
             is_kept = length <= (is_variable ? longest : dense);
        self->lengths[node] = is_kept ? length : 0;
        self->marks[node] = is_kept;
        self->weights[node] = is_variable && is_kept;
        self->elements[node] = !is_variable                    ? ELEMENT
                               : !is_kept                      ? POSTPONED
                               : self->variables < self->nodes ? length
                                                               : 0;
        self->postponed += is_variable && !is_kept;
        self->heads[node] = self->buckets[node] = NONE;
    }
    self->left = self->least = self->variables - self->postponed;
    for (int32_t node = self->nodes - 1; node >= 0; node--) {
        int64_t degree = 0;
        for (int32_t i = 0; i < self->lengths[node]; i++) {
            int32_t other = self->lists[self->starts[node] + i];
            degree +=
                other < self->variables ? self->weights[other] : max64(self->degrees[other] - 1, 0);
            self->dense[node] += self->elements[other] == POSTPONED;
        }
        self->degrees[node] = (int32_t)min64(degree, self->left - self->weights[node]);
        if (self->weights[node])
            chain(self, node);
        else
            self->largest = (int32_t)max64(self->largest, self->degrees[node]);
    }
}

/* Moves the live lists to the front. Each is found by its owner's mark in its first entry. */
static void compact(struct quotient *self)
{
    for (int32_t node = 0; node < self->nodes; node++)
        if (self->lengths[node]) {
            int32_t *first = &self->lists[self->starts[node]];
            self->starts[node] = *first;
            *first = ~node;
        }
    int64_t end = 0;
    for (int64_t at = 0; at < self->end;) {
        int32_t node = ~self->lists[at++];
        if (node < 0)
            continue;
        self->lists[end] = self->starts[node];
        self->starts[node] = (int32_t)end++;
        for (int32_t i = 1; i < self->lengths[node]; i++)
            self->lists[end++] = self->lists[at++];
    }
    self->end = end;
}

static void gather(struct quotient *self, const int32_t *variables, int32_t count)
{
    for (const int32_t *node = variables; node < variables + count; node++)
        if (self->weights[*node] > 0) {
            self->weights[*node] = -self->weights[*node];
            self->lists[self->end++] = *node;
            unchain(self, *node);
        }
    self->work += count;
}

/* The pivot becomes the element of all its neighbours, and absorbs the elements that it was in. */
static void form_element(struct quotient *self, int32_t pivot)
{
    if (self->end + self->degrees[pivot] >= self->capacity)
        compact(self);
    const int32_t *own = self->lists + self->starts[pivot];
    int32_t start = (int32_t)self->end, elements = self->elements[pivot];
    unchain(self, pivot);
    self->weights[pivot] = -self->weights[pivot];
    for (int32_t i = 0; i < elements; i++)
        if (self->marks[own[i]]) {
            gather(self, self->lists + self->starts[own[i]], self->lengths[own[i]]);
            retire(self, own[i], pivot);
        }
    gather(self, own + elements, self->lengths[pivot] - elements);
    self->starts[pivot] = start;
    self->lengths[pivot] = (int32_t)self->end - start;
    self->elements[pivot] = ELEMENT;
}

/* Leaves in marks[e] - stamp the weight of each element e outside the pivot's. */
static void weigh_outside(struct quotient *self, const int32_t *variables, int32_t count)
{
    for (const int32_t *node = variables; node < variables + count; node++) {
        const int32_t *own = self->lists + self->starts[*node];
        for (int32_t i = 0; i < self->elements[*node]; i++) {
            int32_t *mark = &self->marks[own[i]];
            if (*mark)
                *mark = (*mark < self->stamp ? self->stamp + self->degrees[own[i]] : *mark) +
                        self->weights[*node];
        }
    }
}

/* Prunes the variable's list, bounds its degree outside the pivot's element, and hashes it. */
static void update(struct quotient *self, int32_t node, int32_t pivot)
{
    int32_t *own = self->lists + self->starts[node], kept = 0;
    int64_t degree = 0;
    uint32_t hash = 0;
    for (int32_t i = 0; i < self->elements[node]; i++)
        if (self->marks[own[i]] > self->stamp) {
            degree += self->marks[own[i]] - self->stamp;
            hash += own[kept++] = own[i];
        } else if (self->marks[own[i]]) {
            retire(self, own[i], pivot);
        }
    int32_t elements = kept;
    for (int32_t i = self->elements[node]; i < self->lengths[node]; i++)
        if (self->weights[own[i]] > 0) {
            degree += self->weights[own[i]];
            hash += own[kept++] = own[i];
        }
    self->work += self->lengths[node];
    if (!kept) {
        merge(self, node, pivot);
        return;
    }
    own[kept] = own[elements];
    own[elements] = pivot;
    self->elements[node] = elements + 1;
    self->lengths[node] = kept + 1;
    self->degrees[node] = (int32_t)min64(self->degrees[node], degree);
    self->previous[node] = (int32_t)(hash % self->variables);
    self->next[node] = self->buckets[self->previous[node]];
    self->buckets[self->previous[node]] = node;
}

static bool is_all_marked(const struct quotient *self, int32_t node)
{
    for (int32_t i = 0; i < self->lengths[node]; i++)
        if (self->marks[self->lists[self->starts[node] + i]] != self->stamp)
            return false;
    return true;
}

/* Variables of one hash with the same list become one supervariable. */
static void merge_alike(struct quotient *self, int32_t *bucket)
{
    for (int32_t node = *bucket; node != NONE && self->next[node] != NONE;
         node = self->next[node]) {
        for (int32_t i = 0; i < self->lengths[node]; i++)
            self->marks[self->lists[self->starts[node] + i]] = self->stamp;
        for (int32_t *link = &self->next[node]; *link != NONE;) {
            int32_t other = *link;
            if (self->lengths[other] == self->lengths[node] && is_all_marked(self, other)) {
                *link = self->next[other];
                merge(self, other, node);
            } else {
                link = &self->next[other];
            }
        }
        self->stamp++;
    }
    *bucket = NONE;
}

void fill_add_front(struct fill *fill, double pivots, double rest)
{
    double order = pivots + rest;
    fill->entries += pivots * (pivots + 1) / 2 + pivots * rest;
    fill->flops += pivots * (order * rest + pivots * pivots / 3);
    fill->front = fmax(fill->front, order);
    fill->fronts += pivots > 0;
    fill->indices += order;
}

static void eliminate(struct quotient *self, int32_t pivot)
{
    if (self->stamp > INT32_MAX - 2 * self->variables - 2) {
        for (int32_t node = 0; node < self->nodes; node++)
            self->marks[node] = self->marks[node] > 0;
        self->stamp = 2;
    }
    form_element(self, pivot);
    int32_t *variables = self->lists + self->starts[pivot], count = self->lengths[pivot];
    weigh_outside(self, variables, count);
    for (int32_t i = 0; i < count; i++)
        update(self, variables[i], pivot);
    self->stamp += self->largest + 1;
    for (int32_t i = 0; i < count; i++)
        if (self->weights[variables[i]])
            merge_alike(self, &self->buckets[self->previous[variables[i]]]);
}

/* Chains the element's variables by their new degrees, and counts the pivot's front. */
static void finish(struct quotient *self, int32_t pivot)
{
    int32_t *variables = self->lists + self->starts[pivot], count = 0, size = 0;
    int32_t pivots = -self->weights[pivot];
    for (int32_t i = 0; i < self->lengths[pivot]; i++)
        if (self->weights[variables[i]]) {
            size += self->weights[variables[i]] = -self->weights[variables[i]];
            variables[count++] = variables[i];
        }
    self->left -= pivots;
    for (const int32_t *node = variables; node < variables + count; node++) {
        self->degrees[*node] =
            (int32_t)min64(self->degrees[*node] + size, self->left) - self->weights[*node];
        chain(self, *node);
    }
    self->end = self->starts[pivot] + count;
    self->lengths[pivot] = count;
    self->degrees[pivot] = size;
    self->largest = (int32_t)max64(self->largest, size);
    self->weights[pivot] = 0;
    self->previous[pivot] = self->placed;
    self->placed += pivots;
    fill_add_front(&self->fill, pivots, size + self->dense[pivot]);
}

static void list_places(struct quotient *self, int32_t *places)
{
    for (int32_t node = 0; node < self->variables; node++)
        if (self->weights[node] || self->elements[node] == POSTPONED) {
            self->previous[node] = self->placed;
            self->placed += (int32_t)max64(self->weights[node], 1);
        }
    for (int32_t node = 0; node < self->variables; node++) {
        int32_t owner = node;
        while (self->elements[owner] == MERGED) {
            if (self->elements[self->next[owner]] == MERGED)
                self->next[owner] = self->next[self->next[owner]];
            owner = self->next[owner];
        }
        places[node] = self->previous[owner]++;
    }
}

static void order(struct quotient *self)
{
    int64_t enough = WORK_PER_EDGE * self->end + LEAST_WORK;
    set_up(self);
    while (self->left) {
        while (self->heads[self->least] == NONE)
            self->least++;
        if (self->work > enough && (int64_t)CORE_RATIO * self->least > self->left)
            break;
        int32_t pivot = self->heads[self->least];
        eliminate(self, pivot);
        finish(self, pivot);
    }
    self->fill.has_dense_core = self->left;
    fill_add_front(&self->fill, self->left + self->postponed, 0);
}

bool min_degree(struct graph graph, int32_t *places, struct fill *fill)
{
    struct quotient self = {graph.nodes, graph.nodes - graph.cliques, .starts = graph.starts,
                            .end = graph.starts[graph.nodes], .stamp = 2};
    self.capacity = capacity_for(self.nodes, self.end);
    self.lists = reallocarray(graph.neighbours, self.capacity, sizeof *self.lists);
    graph.neighbours = self.lists ? self.lists : graph.neighbours;
    int32_t *room = self.lists ? calloc(TABLES * (self.nodes + 1L), sizeof *room) : NULL;
    int32_t **tables[TABLES] = {&self.lengths,  &self.elements, &self.weights, &self.degrees,
                                &self.marks,    &self.heads,    &self.buckets, &self.next,
                                &self.previous, &self.dense};
    bool has_room = room;
    for (int64_t i = 0; has_room && i < TABLES; i++)
        *tables[i] = room + i * (self.nodes + 1);
    if (has_room)
        order(&self);
    if (has_room && places)
        list_places(&self, places);
    *fill = self.fill;
    free(room);
    graph_free(&graph);
    return has_room;
}

bool fill_has_core(const struct fill *fill)
{
    return fill->has_dense_core || fill->front * fill->front / 2 > 0.6 * fill->entries;
}

bool fill_is_worth_dissecting(const struct fill *fill, int64_t nnz)
{
    return !fill_has_core(fill) && fill->flops > WORTH_DISSECTING * (double)nnz;
}
