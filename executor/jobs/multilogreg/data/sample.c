#include "jobs/multilogreg/data/sample.h"

#include "base/sizes.h"
#include "base/status.h"

/* Each run is a read, so a large sample takes longer runs. */
enum { RUNS = 256 };

int sample_rows(const struct rows *rows, int64_t every, sample_visit *visit, void *context)
{
    const struct reader *reader = &rows->reader;
    int64_t count = reader->shape.rows;
    int64_t run = min64(max64(count / every / RUNS, 8), reader->block_rows);
    for (int64_t first = 0; first < count; first += every * run) {
        struct chunk chunk;
        for (int64_t row = first, end = min64(first + run, count); row < end; row += chunk.rows) {
            TRY(reader_read_rows(reader, 0, 0, row, end, &chunk));
            TRY(rows_read_labels(rows, 0, &chunk));
            for (int64_t i = 0; i < chunk.rows; i++)
                if (chunk_weight(&reader->shape, &chunk, i) > 0)
                    visit(context, chunk_row(&reader->shape, &chunk, i));
        }
        if (checkpoint_stopping(rows->run->checkpoint))
            return STATUS_MUST_STOP;
    }
    return STATUS_OK;
}
