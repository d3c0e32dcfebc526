#include "matrix/formats/result_text.h"

#include "base/sizes.h"
#include "base/status.h"
#include "matrix/formats/result_file.h"
#include "matrix/number.h"
#include "matrix/staging/files/spool.h"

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

static int put_entries(const struct source *source, struct spool *text, struct sparse_rows *rows,
                       char *buffer)
{
    for (int64_t first = 0; first < source->info.rows; first += rows->rows) {
        TRY(source_read_sparse(source, first, rows, buffer));
        struct view values = view_of(rows->values, rows->type, rows->max_nnz, 1);
        for (int64_t row = 0; row < rows->rows; row++)
            for (int64_t at = rows->starts[row]; at < rows->starts[row + 1]; at++) {
                char place[48];
                int length = snprintf(place, sizeof place, "%jd %d ", (intmax_t)(first + row + 1),
                                      rows->columns[at] + 1);
                TRY(spool_put(text, place, length));
                TRY(put_value(text, view_at(values, at, 0), element_is_complex(rows->type), false,
                              '\n'));
            }
    }
    return STATUS_OK;
}

static int put_banner(const struct matrix_info *info, struct spool *text, bool coordinates)
{
    char banner[160], count[24] = "";
    if (coordinates)
        snprintf(count, sizeof count, " %jd", (intmax_t)info->nnz);
    int length = snprintf(
        banner, sizeof banner, "%%%%MatrixMarket matrix %s %s general\n%jd %jd%s\n",
        coordinates ? "coordinate" : "array", element_is_complex(info->type) ? "complex" : "real",
        (intmax_t)info->rows, (intmax_t)info->cols, count);
    return spool_put(text, banner, length);
}

static int put_all(const struct source *source, struct spool *text, bool csv,
                   struct sparse_rows *rows, char *buffer)
{
    if (!csv)
        TRY(put_banner(&source->info, text, rows));
    TRY(rows ? put_entries(source, text, rows, buffer) : put_values(source, text, csv, buffer));
    TRY(spool_flush(text));
    return file_sync(&text->data.file);
}

int result_text_write(const struct source *source, const char *path, bool csv,
                      struct sparse_rows *rows, char *buffer)
{
    struct spool text = {.buffer = buffer + SOURCE_BUFFER_BYTES + VALUE_BYTES,
                         .capacity = TEXT_BYTES};
    TRY(file_open(&text.data.file, path, FILE_CREATE));
    int status = put_all(source, &text, csv, rows, buffer);
    file_close(&text.data.file);
    return status;
}
