/* How the nodes of a job divide the reading of an input. */
#ifndef MATFIT_MATRIX_SPLIT_H
#define MATFIT_MATRIX_SPLIT_H

#include "base/ranks.h"

#include <stdbool.h>

/* Zeroed, it is one node's. */
struct split {
    int nodes;
    struct ranks *ranks; /* only in a run */
    bool keeps_rows;     /* the job needs no more of the matrix than the rows that a node read */
    bool sums_rows;      /* it needs only their Gram matrix */
};

#endif
