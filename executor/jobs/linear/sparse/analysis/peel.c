/* No lists are needed: a leaf has one or two entries, whose other ends show in their sum. */
#include "jobs/linear/sparse/analysis/peel.h"

#include "base/random.h"
#include "base/status.h"

#include <stdlib.h>

/* Of the entries in a node's row and column, off the diagonal. The sums wrap around. */
struct ends {
    uint32_t count, sum, bits;
};
_Static_assert(sizeof(struct ends) == PEEL_ROW_BYTES, "");

struct peeler {
    struct ends *nodes;
    uint64_t asymmetry;
};

/* `sign` is 1 or -1. */
static void add_end(struct ends *ends, uint32_t other, uint32_t sign)
{
    *ends = (struct ends){ends->count + sign, ends->sum + sign * other, ends->bits ^ other};
}

static int add_run(void *context, const struct csr *run, int64_t first_row)
{
    struct peeler *self = context;
    for (int64_t row = first_row; row < first_row + run->rows; row++)
        for (int64_t entry = run->starts[row - first_row]; entry < run->starts[row - first_row + 1];
             entry++) {
            int64_t col = run->columns[entry];
            if (col == row)
                continue;
            add_end(&self->nodes[row], col, 1);
            add_end(&self->nodes[col], row, 1);
            self->asymmetry += row < col ? random_bits(row, col) : -random_bits(col, row);
        }
    return STATUS_OK;
}

static bool is_leaf(struct ends ends)
{
    return ends.count == 1 || (ends.count == 2 && !ends.bits);
}

static void peel_from(struct ends *nodes, uint32_t node)
{
    while (is_leaf(nodes[node])) {
        uint32_t other = nodes[node].sum / nodes[node].count;
        for (; nodes[node].count; nodes[node].count--)
            add_end(&nodes[other], node, -1);
        node = other;
    }
}

int peel(struct peeled *peeled, const struct source *source)
{
    int64_t order = source->info.rows, ends = 0;
    struct peeler self = {.nodes = calloc(order, sizeof *self.nodes)};
    *peeled = (struct peeled){.numbers = (int32_t *)self.nodes};
    if (!self.nodes)
        return fail_errno(STATUS_SYSTEM, "%s: cannot hold its pattern", source->name);
    TRY(csr_visit(source, add_run, &self));
    for (int64_t node = 0; node < order; node++)
        peel_from(self.nodes, node);
    /* The numbers overwrite nodes that have been passed. */
    for (int64_t node = 0; node < order; node++) {
        uint32_t count = self.nodes[node].count;
        ends += count;
        peeled->numbers[node] = count ? (int32_t)peeled->rows++ : -1;
    }
    int32_t *shorter = reallocarray(peeled->numbers, order, sizeof *shorter);
    *peeled = (struct peeled){shorter ? shorter : peeled->numbers, peeled->rows, ends / 2,
                              !self.asymmetry};
    return STATUS_OK;
}
