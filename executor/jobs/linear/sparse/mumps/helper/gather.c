#include "jobs/linear/sparse/mumps/helper/gather.h"

#include "base/sizes.h"
#include "jobs/linear/sparse/helper/helper.h"

#include <stdlib.h>

/* Steps of MUMPS's walk that a child may cost. */
enum { FREE_STEPS = 100 };
/* A group's front is about this much smaller than the largest, which bounds the memory of all. */
enum { GROUP_RATIO = 200 };

/* A chain is a path in the tree that MUMPS makes one front. It is cut into segments, each with one
 * group open at a time, whose last node becomes the parent of the others. */
struct link {
    int32_t above;      /* the links of its chain */
    int32_t segment;    /* its top */
    int32_t head, room; /* of the segment's open group, at that top */
    bool is_continued;
};

int32_t choose_zeros(const struct elimination_tree *tree, struct position *zeros)
{
    const int32_t *counts = tree->counts;
    struct link *links = helper_allocate(tree->nodes, sizeof *links);
    int32_t size = 1, count = 0;
    int64_t steps = 0;
    for (int32_t place = 0; place < tree->nodes; place++)
        size = (int32_t)max64(size, counts[place] / GROUP_RATIO);
    for (int32_t place = tree->nodes - 1; place >= 0; place--) {
        int32_t parent = tree->parents[place], others = counts[place] - 2;
        struct link *own = &links[place], *above = parent < 0 ? NULL : &links[parent];
        own->segment = place;
        if (above && !above->is_continued && counts[place] >= counts[parent]) {
            above->is_continued = true;
            own->above = above->above + 1;
            own->segment = own->above % size ? above->segment : place;
        } else if (above && above->above > FREE_STEPS && others < size) {
            struct link *top = &links[above->segment];
            if (others < top->room) {
                zeros[count++] = (struct position){tree->order[top->head], tree->order[place]};
                steps += min64(above->above, counts[parent]);
            } else {
                top->head = place;
                top->room = size;
            }
            top->room -= others;
        }
    }
    free(links);
    return steps > (int64_t)FREE_STEPS * tree->nodes ? count : 0;
}

void add_zeros(struct triplets *matrix, const struct position *zeros, int64_t count)
{
    int64_t nnz = matrix->shape.nnz + count;
    matrix->rows = helper_resize(matrix->rows, nnz, sizeof *matrix->rows);
    matrix->columns = helper_resize(matrix->columns, nnz, sizeof *matrix->columns);
    matrix->values = helper_resize(matrix->values, nnz, element_size(matrix->shape.type));
    triplets_add_zeros(matrix, zeros, count);
}
