#include "matrix/text/exchange.h"

/* Whole pages, and whole entries of 8, 16 or 24 bytes. */
#define STEP_BYTES (1536 * KIB)
_Static_assert(STEP_BYTES <= SOURCE_BUFFER_BYTES, "a step fits a window");

static int send_spool(struct ranks *ranks, int root, const struct spool *own, char *buffer,
                      struct value_sink sink)
{
    uint64_t size = spool_size(own);
    TRY(ranks_broadcast(ranks, &size, sizeof size, root));
    for (uint64_t at = 0; at < size; at += STEP_BYTES) {
        uint64_t bytes = min64(STEP_BYTES, size - at);
        char *values = buffer;
        if (root == ranks_rank(ranks))
            TRY(data_file_read(&own->data, at, bytes, buffer, &values));
        TRY(ranks_broadcast(ranks, values, bytes, root));
        TRY(sink.take(sink.context, values, bytes));
    }
    return STATUS_OK;
}

/* Every node must plan alike from these. */
static int add_up_text(struct ranks *ranks, struct text_reader *reader)
{
    double delivered = (double)reader->delivered_bytes, decoder = (double)reader->decoder_bytes;
    TRY(ranks_sum(ranks, &delivered, 1, REAL64));
    TRY(ranks_max(ranks, &decoder, 1));
    reader->delivered_bytes = (uint64_t)delivered;
    reader->decoder_bytes = (uint64_t)decoder;
    reader->ends_lines_with_cr = false;
    return STATUS_OK;
}

int text_exchange(struct text *text, struct reading *reading, struct spool *own,
                  struct value_sink sink)
{
    struct ranks *ranks = reading->split.ranks;
    int status = STATUS_OK;
    reading->is_share = false;
    for (int root = 0; !status && root < ranks_size(ranks); root++)
        status = send_spool(ranks, root, own, text->workspace->windows, sink);
    data_file_close(&own->data);
    return status ? status : add_up_text(ranks, &text->reader);
}
