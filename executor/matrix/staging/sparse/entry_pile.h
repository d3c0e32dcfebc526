/* Builds a source from entries in any order. Repeated ones are summed. */
#ifndef MATFIT_MATRIX_STAGING_SPARSE_ENTRY_PILE_H
#define MATFIT_MATRIX_STAGING_SPARSE_ENTRY_PILE_H

#include "matrix/staging/reading.h"
#include "matrix/staging/sparse/entry_sort.h"

struct entry_pile {
    struct reading *reading;
    struct ingest_workspace *workspace;
    struct spool *spool;
    bool is_complex, ordered;
    uint64_t last_key;
    int64_t count;
    int64_t first_row;    /* of the sparse matrix to be made, when that is a node's share */
    uint32_t *row_counts; /* in a survey; rows far apart share one */
};

int entry_pile_open(struct entry_pile *pile, struct reading *reading,
                    struct ingest_workspace *workspace, bool is_complex);

/* `entries` are packed, at entry_size each. */
int entry_pile_put(struct entry_pile *pile, const void *entries, int64_t count);

/* Collective. Leaves in the pile every node's entries, in the order of the nodes. */
int entry_pile_exchange(struct entry_pile *pile);

/* Makes the reading's matrix and describes it; this uses the workspace's windows. A survey only
 * describes it, as having `nnz` entries. */
int entry_pile_finish(struct entry_pile *pile, int64_t rows, int64_t cols, int64_t nnz);

/* Likewise, but as a dense matrix. */
int entry_pile_finish_dense(struct entry_pile *pile, int64_t rows, int64_t cols);

/* Refuses a shape that keys cannot hold. */
int entries_check_shape(const char *path, int64_t rows, int64_t cols);

#endif
