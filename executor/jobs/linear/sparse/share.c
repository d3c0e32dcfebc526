#include "jobs/linear/sparse/share.h"

#include "base/sizes.h"
#include "base/status.h"

#include <string.h>
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

struct position {
    int64_t row, entry;
};

/* From *row until the matrix has more than matrix->nnz entries. *row is then the next one. */
static int read_rows(struct csr *matrix, const struct source *source, int64_t *row, void *buffer)
{
    int64_t nnz = 0;
    memset(matrix->starts, 0, *row * sizeof *matrix->starts);
    while (*row < matrix->rows && nnz <= matrix->nnz) {
        struct sparse_rows rows = {.max_rows = matrix->rows - *row,
                                   .max_nnz = matrix->nnz + source->info.max_row_nnz - nnz,
                                   .type = matrix->type,
                                   .starts = matrix->starts + *row,
                                   .columns = matrix->columns + nnz,
                                   .values = view_at(csr_values(matrix), nnz, 0)};
        TRY(source_read_sparse(source, *row, &rows, buffer));
        for (int64_t i = 0; i <= rows.rows; i++)
            rows.starts[i] += nnz;
        *row += rows.rows;
        nnz = matrix->starts[*row];
    }
    for (int64_t rest = *row; rest <= matrix->rows; rest++)
        matrix->starts[rest] = nnz;
    matrix->nnz = nnz;
    return STATUS_OK;
}

static int send_pieces(struct ranks *ranks, const char *data, uint64_t bytes)
{
    TRY(ranks_send(ranks, &bytes, sizeof bytes, 0));
    for (uint64_t done = 0; done < bytes; done += SOURCE_BUFFER_BYTES)
        TRY(ranks_send(ranks, data + done, min64(bytes - done, SOURCE_BUFFER_BYTES), 0));
    return STATUS_OK;
}

/* Rank 0 hashes all ranks' data as one array, seeded with *hash. */
static int hash_in_order(struct ranks *ranks, const void *data, uint64_t bytes, void *buffer,
                         uint64_t *hash)
{
    if (ranks_rank(ranks))
        return send_pieces(ranks, data, bytes);
    XXH3_state_t state = {0};
    XXH3_64bits_reset_withSeed(&state, *hash);
    XXH3_64bits_update(&state, data, bytes);
    for (int rank = 1; rank < ranks_size(ranks); rank++) {
        TRY(ranks_receive(ranks, &bytes, sizeof bytes, rank));
        for (uint64_t done = 0; done < bytes; done += SOURCE_BUFFER_BYTES) {
            uint64_t piece = min64(bytes - done, SOURCE_BUFFER_BYTES);
            TRY(ranks_receive(ranks, buffer, piece, rank));
            XXH3_64bits_update(&state, buffer, piece);
        }
    }
    *hash = XXH3_64bits_digest(&state);
    return STATUS_OK;
}

static void shift(int64_t *starts, int64_t count, int64_t by)
{
    for (int64_t i = 0; i < count; i++)
        starts[i] += by;
}

static int hash_pattern(struct csr *matrix, struct position start, int64_t end_row,
                        struct ranks *ranks, void *buffer, uint64_t *hash)
{
    /* The start of a share is also the end of the one before. */
    int64_t first = ranks_rank(ranks) ? start.row + 1 : 0, count = end_row + 1 - first;
    int64_t *starts = matrix->starts + first;
    *hash = 0;
    shift(starts, count, start.entry);
    TRY(hash_in_order(ranks, starts, count * sizeof *starts, buffer, hash));
    shift(starts, count, -start.entry);
    TRY(hash_in_order(ranks, matrix->columns, matrix->nnz * sizeof *matrix->columns, buffer, hash));
    return ranks_broadcast(ranks, hash, sizeof *hash, 0);
}

/* Only reading tells how long the rows are, so each rank starts where the one before stopped. */
int share_read(struct csr *matrix, const struct source *source, struct ranks *ranks, void *buffer,
               uint64_t *pattern_hash)
{
    int rank = ranks_rank(ranks);
    struct position start = {0};
    if (rank)
        TRY(ranks_receive(ranks, &start, sizeof start, rank - 1));
    struct position end = start;
    int64_t expected = matrix->nnz;
    TRY(read_rows(matrix, source, &end.row, buffer));
    if (!ranks && matrix->nnz > expected)
        return fail(STATUS_INPUT, "%s changed while it was being read", source->name);
    end.entry += matrix->nnz;
    if (rank + 1 < ranks_size(ranks))
        TRY(ranks_send(ranks, &end, sizeof end, rank + 1));
    return hash_pattern(matrix, start, end.row, ranks, buffer, pattern_hash);
}
