#include "matrix/formats/sparse_text/entry_lines.h"

#include "matrix/formats/text/words.h"
#include "matrix/number.h"
#include "matrix/staging/exchange.h"

#include <math.h>

enum { BATCH_ENTRIES = 43000 };

struct batch {
    int64_t count, stored, unused_values, rows, cols;
    char entries[BATCH_ENTRIES * sizeof(struct entry)];
};
_Static_assert(sizeof(struct batch) <= PARSED_BYTES, "a batch fits");

int take_value(struct piece *piece, struct span *rest, double *value)
{
    const char *at = skip_blanks(rest->at, rest->end);
    if (at == rest->end)
        return piece_fail(piece, "a value is missing; is the file truncated?");
    const char *stop = value_parse(at, rest->end, '.', value);
    if (stop && stop < rest->end && !is_blank(*stop))
        stop = fortran_parse(at, rest->end, value);
    if (!stop || (stop < rest->end && !is_blank(*stop)) || !isfinite(*value))
        return piece_fail(piece, "'%.*s' is not a finite number", QUOTED(word_at(at, rest->end)));
    rest->at = stop;
    return STATUS_OK;
}

/* An index may be spelt 1.000e+00, as NumPy and MATLAB save triplets, and followed by a comma. */
static int take_index(struct piece *piece, struct span *rest, int64_t *index)
{
    const char *at = skip_blanks(rest->at, rest->end), *stop = index_parse(at, index);
    double spelt;
    if (at == rest->end)
        return piece_fail(piece, "an index is missing; is the file truncated?");
    if (stop && *stop == '.' && (stop = number_parse(at, rest->end, '.', &spelt))) {
        *index = spelt < 1e15 ? (int64_t)spelt : 0;
        stop = (double)*index == spelt ? stop : NULL;
    }
    if (!stop || (stop < rest->end && !is_blank(*stop) && *stop != ','))
        return piece_fail(piece, "'%.*s' is not an index", QUOTED(word_at(at, rest->end)));
    rest->at = stop + (stop < rest->end);
    return STATUS_OK;
}

void mirror_entry(struct entry *entry, enum symmetry symmetry)
{
    entry->key = entry_key(key_col(entry->key), key_row(entry->key), true);
    if (symmetry == SKEW_SYMMETRIC)
        entry->value[0] = -entry->value[0];
    if (symmetry != SYMMETRIC)
        entry->value[1] = -entry->value[1];
}

static int check_place(const struct entry_lines *lines, struct piece *piece, int64_t row,
                       int64_t col)
{
    if (row < lines->base || col < lines->base)
        return piece_fail(piece, "index 0, but indices count from 1; set %s.index_base",
                          lines->pile.reading->spec.key);
    if (row - lines->base >= lines->max_rows || col - lines->base >= lines->max_cols)
        return piece_fail(piece, "entry (%jd, %jd) is outside the %jd x %jd of %s", (intmax_t)row,
                          (intmax_t)col, (intmax_t)lines->max_rows, (intmax_t)lines->max_cols,
                          lines->bounds);
    return STATUS_OK;
}

static int parse_entry(const void *context, struct piece *piece, struct span line)
{
    const struct entry_lines *lines = context;
    struct batch *batch = piece->batch;
    line.at = skip_blanks(line.at, line.end);
    if (line.at == line.end || *line.at == '%' || *line.at == '#')
        return STATUS_OK;
    int64_t row = 0, col = 0;
    struct entry entry = {.value = {1, 0}};
    TRY(take_index(piece, &line, &row));
    TRY(take_index(piece, &line, &col));
    for (int part = 0; part < lines->value_parts; part++)
        TRY(take_value(piece, &line, &entry.value[part]));
    /* Some collections' pattern files keep a value, which every reader passes over. */
    double unused;
    if (!lines->value_parts && line.at < line.end &&
        number_parse(skip_blanks(line.at, line.end), line.end, '.', &unused) == line.end) {
        line.at = line.end;
        batch->unused_values++;
    }
    line.at = skip_blanks(line.at, line.end);
    if (line.at < line.end && *line.at != '%' && *line.at != '#')
        return piece_fail(piece, "'%.*s' follows the entry's %d numbers", QUOTED(line),
                          2 + lines->value_parts);
    TRY(check_place(lines, piece, row, col));
    if (lines->symmetry == SKEW_SYMMETRIC && row == col &&
        (entry.value[0] != 0 || entry.value[1] != 0))
        return piece_fail(piece, "a skew-symmetric matrix has only zeros on its diagonal");
    if (batch->count + 2 > BATCH_ENTRIES)
        TRY(piece_store(piece));
    size_t size = entry_size(lines->value_parts == 2);
    entry.key = entry_key(row - lines->base, col - lines->base, false);
    entry_copy(batch->entries + batch->count++ * size, &entry, size);
    if (lines->symmetry != GENERAL && row != col) {
        mirror_entry(&entry, lines->symmetry);
        entry_copy(batch->entries + batch->count++ * size, &entry, size);
    }
    batch->stored++;
    batch->rows = max64(batch->rows, row - lines->base + 1);
    batch->cols = max64(batch->cols, col - lines->base + 1);
    return STATUS_OK;
}

static int store_entries(void *context, const void *filled)
{
    struct entry_lines *lines = context;
    const struct batch *batch = filled;
    lines->stored += batch->stored;
    lines->unused_values += batch->unused_values;
    lines->rows = max64(lines->rows, batch->rows);
    lines->cols = max64(lines->cols, batch->cols);
    return entry_pile_put(&lines->pile, batch->entries, batch->count);
}

int entry_lines_scan(struct entry_lines *lines)
{
    struct reading *reading = lines->text->reading;
    struct line_parser parser = {lines, parse_entry, store_entries, offsetof(struct batch, entries),
                                 .open_part = NULL};
    lines->base = reading->spec.one_based != STATED_NO;
    reading->notes.one_based = lines->base ? STATED_YES : STATED_NO;
    TRY(entry_pile_open(&lines->pile, reading, lines->text->workspace, lines->value_parts == 2));
    TRY(text_scan(lines->text, &parser));
    if (!reading->is_share)
        return STATUS_OK;
    reading->is_share = false;
    TRY(exchange_sum(reading, &lines->stored));
    TRY(exchange_sum(reading, &lines->unused_values));
    TRY(exchange_max(reading, &lines->rows));
    TRY(exchange_max(reading, &lines->cols));
    return entry_pile_exchange(&lines->pile);
}
