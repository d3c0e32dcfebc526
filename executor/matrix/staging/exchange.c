#include "matrix/staging/exchange.h"

#include <fcntl.h>

_Static_assert(EXCHANGE_BYTES <= SOURCE_BUFFER_BYTES, "a step fits a window");

static int take_step(const struct spool *own, uint64_t at, uint64_t bytes, char *buffer)
{
    TRY(data_file_read(&own->data, at, bytes, buffer, &buffer));
    /* Where the file system allows it, even a large share then takes no room beside the whole. */
    (void)!fallocate(own->data.file.cached_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                     (off_t)at, EXCHANGE_BYTES);
    return STATUS_OK;
}

static int send_from(struct ranks *ranks, int root, const struct spool *own, char *buffer,
                     struct exchange_sink sink)
{
    uint64_t size = spool_size(own);
    TRY(ranks_broadcast(ranks, &size, sizeof size, root));
    if (sink.begin)
        TRY(sink.begin(sink.context, root));
    for (uint64_t at = 0; at < size; at += EXCHANGE_BYTES) {
        uint64_t bytes = min64(EXCHANGE_BYTES, size - at);
        if (root == ranks_rank(ranks))
            TRY(take_step(own, at, bytes, buffer));
        TRY(ranks_broadcast(ranks, buffer, bytes, root));
        TRY(sink.take(sink.context, buffer, bytes));
    }
    return STATUS_OK;
}

int exchange_into(const struct reading *reading, const struct ingest_workspace *workspace,
                  struct spool *spool, struct exchange_sink sink)
{
    struct ranks *ranks = reading->split.ranks;
    TRY(spool_finish(spool));
    struct spool own = *spool;
    spool->written = 0;
    int status = data_file_create(&spool->data, workspace->scratch_dir);
    for (int root = 0; !status && root < ranks_size(ranks); root++)
        status = send_from(ranks, root, &own, workspace->windows, sink);
    data_file_close(&own.data);
    return status;
}

static int append(void *spool, const void *values, uint64_t bytes)
{
    return spool_put(spool, values, bytes);
}

int exchange_spool(const struct reading *reading, const struct ingest_workspace *workspace,
                   struct spool *spool)
{
    return exchange_into(reading, workspace, spool, (struct exchange_sink){spool, append, NULL});
}

int exchange_sum(const struct reading *reading, int64_t *count)
{
    double value = (double)*count;
    TRY(ranks_sum(reading->split.ranks, &value, 1, REAL64));
    *count = (int64_t)value;
    return STATUS_OK;
}

int exchange_max(const struct reading *reading, int64_t *count)
{
    double value = (double)*count;
    TRY(ranks_max(reading->split.ranks, &value, 1));
    *count = (int64_t)value;
    return STATUS_OK;
}
