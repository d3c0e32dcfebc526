#include "matrix/result_text.h"

#include "base/sizes.h"
#include "base/status.h"
#include "matrix/ingest/spool.h"
#include "matrix/result_file.h"
#include "matrix/text/number.h"

#include <math.h>
#include <stdio.h>

#define TEXT_BYTES (256 * KIB)
#define VALUE_BYTES (RESULT_BUFFER_BYTES - SOURCE_BUFFER_BYTES - TEXT_BYTES)

/* In CSV a complex number is 1+2j, as NumPy reads it. */
static int put_value(struct spool *text, const double *value, bool is_complex, bool csv, char after)
{
    char cell[2 * NUMBER_MAX_CHARS + 4];
    char *at = number_format(cell, value[0]);
    if (is_complex) {
        if (!csv || !signbit(value[1]))
            *at++ = csv ? '+' : ' ';
        at = number_format(at, value[1]);
        if (csv)
            *at++ = 'j';
    }
    *at++ = after;
    return spool_put(text, cell, at - cell);
}

/* CSV goes row by row, and Matrix Market column by column. */
static int put_values(const struct source *source, struct spool *text, bool csv, char *buffer)
{
    const struct matrix_info *info = &source->info;
    bool is_complex = element_is_complex(info->type);
    enum element wide = element_of(is_complex, true);
    int64_t lines = csv ? info->rows : info->cols, length = csv ? info->cols : info->rows;
    int64_t room = VALUE_BYTES / element_size(wide), step = max64(1, room / max64(length, 1));
    for (int64_t line = 0; line < lines; line += step)
        for (int64_t at = 0; at < length; at += room) {
            struct view block = view_of(buffer + SOURCE_BUFFER_BYTES, wide,
                                        min64(room, length - at), min64(step, lines - line));
            TRY(source_read_block(source, csv ? line : at, csv ? at : line, block, csv, buffer));
            for (int64_t j = 0; j < block.cols; j++)
                for (int64_t i = 0; i < block.rows; i++)
                    TRY(put_value(text, view_at(block, i, j), is_complex, csv,
                                  csv && at + i + 1 < length ? ',' : '\n'));
        }
    return STATUS_OK;
}

static int put_all(const struct source *source, struct spool *text, bool csv, char *buffer)
{
    char banner[128];
    int length =
        snprintf(banner, sizeof banner, "%%%%MatrixMarket matrix array %s general\n%jd %jd\n",
                 element_is_complex(source->info.type) ? "complex" : "real",
                 (intmax_t)source->info.rows, (intmax_t)source->info.cols);
    TRY(spool_put(text, banner, csv ? 0 : length));
    TRY(put_values(source, text, csv, buffer));
    TRY(spool_flush(text));
    return file_sync(&text->file);
}

int result_text_write(const struct source *source, const char *path, enum result_format format,
                      char *buffer)
{
    struct spool text = {.buffer = buffer + SOURCE_BUFFER_BYTES + VALUE_BYTES,
                         .capacity = TEXT_BYTES};
    TRY(file_open(&text.file, path, FILE_CREATE));
    int status = put_all(source, &text, format == RESULT_CSV, buffer);
    file_close(&text.file);
    return status;
}
