/* Puts a sparse matrix's entries in the order of its rows, in fixed memory: sorted runs in scratch,
 * then merges. Equal keys keep their order, so that their sum does not depend on the memory. */
#ifndef MATFIT_MATRIX_STAGING_SPARSE_ENTRY_SORT_H
#define MATFIT_MATRIX_STAGING_SPARSE_ENTRY_SORT_H

#include "matrix/staging/workspace.h"

#define MAX_ROWS_OF_ENTRIES ((int64_t)1 << 32)

/* In buffers and files, a real entry ends after its real part. */
struct entry {
    uint64_t key;
    double value[2];
};

/* `mirrored`: implied by symmetry, not stored. */
static inline uint64_t entry_key(int64_t row, int64_t col, bool mirrored)
{
    return (uint64_t)row << 32 | (uint64_t)col << 1 | mirrored;
}

static inline int64_t key_row(uint64_t key)
{
    return (int64_t)(key >> 32);
}

static inline int32_t key_col(uint64_t key)
{
    return (int32_t)((uint32_t)key >> 1);
}

static inline size_t entry_size(bool is_complex)
{
    return is_complex ? sizeof(struct entry) : offsetof(struct entry, value[1]);
}

/* With constant sizes, so that it is a few moves. */
static inline void entry_copy(void *to, const void *from, size_t size)
{
    if (size == sizeof(struct entry))
        memcpy(to, from, sizeof(struct entry));
    else
        memcpy(to, from, offsetof(struct entry, value[1]));
}

struct entry_sink {
    void *context;
    int (*take)(void *context, const struct entry *entry);
};

/* Gives the sink the entries in SPOOL_UNSORTED, whose buffer and file it goes on to use, as it does
 * the workspace's windows. With `ordered` they need no sorting. */
int entries_sort(struct ingest_workspace *workspace, size_t size, bool ordered,
                 struct entry_sink sink);

/* The scratch that so many bytes of entries take while they are sorted. */
uint64_t entries_sort_scratch(uint64_t bytes);

#endif
