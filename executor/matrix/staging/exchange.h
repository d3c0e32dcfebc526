/* For values that every node needs: each reads a share of the input, and all get all the values. */
#ifndef MATFIT_MATRIX_STAGING_EXCHANGE_H
#define MATFIT_MATRIX_STAGING_EXCHANGE_H

#include "matrix/staging/reading.h"

/* What passes at once: whole pages, and whole values of 4, 8, 16 or 24 bytes. */
#define EXCHANGE_BYTES (1536 * KIB)

struct exchange_sink {
    void *context;
    int (*take)(void *context, const void *values, uint64_t bytes);
    int (*begin)(void *context, int node); /* optional: before each node's values */
};

/* Collective. Empties the spool, and gives the sink what every node's had, in the order of the
 * nodes. It uses the first EXCHANGE_BYTES of the workspace's windows. */
int exchange_into(const struct reading *reading, const struct ingest_workspace *workspace,
                  struct spool *spool, struct exchange_sink sink);

/* Collective. Leaves in the spool what every node's had. */
int exchange_spool(const struct reading *reading, const struct ingest_workspace *workspace,
                   struct spool *spool);

/* Collective. Each replaces a count by that of the whole input. */
int exchange_sum(const struct reading *reading, int64_t *count);
int exchange_max(const struct reading *reading, int64_t *count);

#endif
