/* Each node numbers the classes as it meets them, so labels that pass between nodes are renumbered.
 */
#include "matrix/staging/exchange.h"
#include "matrix/staging/target/target_writer.h"

/* The first window has the sender's classes, then its labels, with the new numbers after either.
 * The second has the classes' words. */
_Static_assert(MAX_CLASSES * sizeof(struct label) <= EXCHANGE_BYTES &&
                   EXCHANGE_BYTES + MAX_CLASSES * sizeof(int32_t) <= SOURCE_BUFFER_BYTES &&
                   CLASS_WORD_BYTES <= SOURCE_BUFFER_BYTES,
               "they fit");

struct renumbering {
    struct target_writer *writer;
    int32_t own_count, own_word_bytes;
    int32_t *numbers; /* this node's, for each of the sender's */
};

static int add_classes_of(void *context, int node)
{
    struct renumbering *self = context;
    const struct ingest_workspace *workspace = self->writer->workspace;
    struct ranks *ranks = self->writer->reading->split.ranks;
    struct class_table *table = workspace->classes;
    struct label *labels = (struct label *)workspace->windows;
    char *words = workspace->windows + workspace->window_bytes;
    int32_t sizes[] = {self->own_count, self->own_word_bytes};
    memcpy(labels, table->labels, sizes[0] * sizeof *labels);
    memcpy(words, table->words, sizes[1]);
    TRY(ranks_broadcast(ranks, sizes, sizeof sizes, node));
    TRY(ranks_broadcast(ranks, labels, sizes[0] * sizeof *labels, node));
    TRY(ranks_broadcast(ranks, words, sizes[1], node));
    for (int32_t i = 0; i < sizes[0]; i++) {
        labels[i].word = labels[i].word ? words : NULL;
        words += labels[i].length;
        self->numbers[i] = class_table_add(table, labels[i]);
        if (self->numbers[i] < 0)
            return fail(STATUS_INPUT,
                        "%s: has more than %d distinct labels, or 2M of their names; "
                        "are these the labels?",
                        self->writer->reading->spec.path, MAX_CLASSES);
    }
    return STATUS_OK;
}

static int take_labels(void *context, const void *values, uint64_t bytes)
{
    struct renumbering *self = context;
    const int32_t *labels = values;
    for (uint64_t i = 0; i < bytes / sizeof *labels; i++)
        TRY(spool_put(self->writer->spool, &self->numbers[labels[i]], sizeof *labels));
    return STATUS_OK;
}

int target_writer_share(struct target_writer *writer, bool keeps_rows)
{
    const struct reading *reading = writer->reading;
    const struct ingest_workspace *workspace = writer->workspace;
    if (!reading->labels)
        return keeps_rows ? STATUS_OK : exchange_spool(reading, workspace, writer->spool);
    struct renumbering self = {writer, workspace->classes->count, workspace->classes->word_bytes,
                               (int32_t *)(workspace->windows + EXCHANGE_BYTES)};
    if (!keeps_rows)
        return exchange_into(reading, workspace, writer->spool,
                             (struct exchange_sink){&self, take_labels, add_classes_of});
    for (int node = 0; node < ranks_size(reading->split.ranks); node++)
        TRY(add_classes_of(&self, node));
    return STATUS_OK;
}
