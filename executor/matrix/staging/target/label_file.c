#include "matrix/staging/target/label_file.h"

#include "base/sizes.h"
#include "base/status.h"

#define LABELS_AT_ONCE ((int64_t)(SOURCE_BUFFER_BYTES - 2 * FILE_ALIGN) / 4)

struct label_file {
    struct source source;
    struct data_file file;
    const int32_t *ranks;
};

static int read_labels(const struct source *source, int64_t row, int64_t count, int32_t *to,
                       void *buffer)
{
    const struct label_file *self = (const struct label_file *)source;
    for (int64_t done = 0; done < count; done += LABELS_AT_ONCE) {
        int64_t run = min64(LABELS_AT_ONCE, count - done);
        char *data;
        TRY(data_file_read(&self->file, (row + done) * 4, run * 4, buffer, &data));
        for (int64_t i = 0; i < run; i++)
            to[done + i] = self->ranks[((const uint32_t *)data)[i]];
    }
    return STATUS_OK;
}

static void close_file(struct source *source)
{
    data_file_close(&((struct label_file *)source)->file);
}

int label_file_open(struct source **source, struct data_file *file, const struct matrix_info *info,
                    struct class_list classes, const char *name)
{
    static const struct source_ops ops = {
        .read_block = labels_read_block, .read_labels = read_labels, .close = close_file};
    struct label_file made = {
        {&ops, *info, name, .class_names = classes.names, .class_values = classes.values},
        *file,
        classes.ranks};
    *file = (struct data_file){0};
    return source_create(source, &made, sizeof made);
}
