/* SystemDS's text format: "i j v" on each line, and the shape in the .mtd file. */
#include "matrix/formats/sparse_text/entry_lines.h"
#include "matrix/formats/sparse_text/sparse_text.h"
#include "matrix/staging/mtd.h"

int read_ijv(struct text *text)
{
    struct reading *reading = text->reading;
    const struct input_spec *spec = &reading->spec;
    const struct stated_shape *mtd = &reading->mtd;
    struct entry_lines lines = {text, .value_parts = 1};
    TRY(entries_check_shape(spec->path, max64(mtd->rows, spec->rows), mtd->cols));
    lines.max_rows = mtd->rows ? mtd->rows : MAX_ROWS_OF_ENTRIES;
    lines.max_cols = mtd->cols ? mtd->cols : MAX_COLS_OF_INPUT;
    lines.bounds = mtd->rows || mtd->cols ? "its .mtd file" : "the limits";
    TRY(text_skip_lines(text, spec->header == STATED_YES));
    TRY(entry_lines_scan(&lines));
    bool sampled = text_sampled(text);
    /* Explicit zeros are not in the count of an .mtd file. */
    if (!sampled && lines.stored < mtd->nnz)
        return mtd_check(reading, "entries", mtd->nnz, lines.stored);
    int64_t rows = mtd->rows ? mtd->rows : max64(lines.rows, spec->rows);
    int64_t cols = mtd->cols ? mtd->cols : max64(lines.cols, spec->cols);
    TRY(entry_pile_finish(&lines.pile, rows, cols, text_extrapolate(text, lines.stored)));
    reading->found.matrix.estimated = sampled;
    reading->found.rows_known = mtd->rows;
    text_add_needs(text, &reading->found);
    return STATUS_OK;
}
