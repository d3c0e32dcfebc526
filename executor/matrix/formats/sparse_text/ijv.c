/* SystemDS's text format: "i j v" on each line, and the shape in the .mtd file. */
#include "matrix/formats/sparse_text/entry_lines.h"
#include "matrix/formats/sparse_text/sparse_text.h"
#include "matrix/staging/mtd.h"

static int read_entries(struct entry_lines *lines, struct reading *reading,
                        struct ingest_workspace *workspace)
{
    const struct input_spec *spec = &reading->spec;
    const struct stated_shape *mtd = &reading->mtd;
    const struct text *text = &lines->text;
    TRY(entries_check_shape(spec->path, max64(mtd->rows, spec->rows), mtd->cols));
    lines->max_rows = mtd->rows ? mtd->rows : MAX_ROWS_OF_ENTRIES;
    lines->max_cols = mtd->cols ? mtd->cols : MAX_COLS_OF_INPUT;
    lines->bounds = mtd->rows || mtd->cols ? "its .mtd file" : "the limits";
    TRY(text_open(&lines->text, spec, workspace));
    TRY(text_skip_lines(&lines->text, spec->skip_rows + (spec->header == STATED_YES)));
    TRY(entry_lines_scan(lines, reading));
    bool sampled = text_sampled(text);
    /* Explicit zeros are not in the count of an .mtd file. */
    if (!sampled && lines->stored < mtd->nnz)
        return mtd_check(reading, "entries", mtd->nnz, lines->stored);
    int64_t rows = mtd->rows ? mtd->rows : max64(lines->rows, spec->rows);
    int64_t cols = mtd->cols ? mtd->cols : max64(lines->cols, spec->cols);
    TRY(entry_pile_finish(&lines->pile, rows, cols, text_extrapolate(text, lines->stored)));
    reading->found.matrix.estimated = sampled;
    reading->found.rows_known = mtd->rows;
    text_add_needs(text, &reading->found);
    return STATUS_OK;
}

int read_ijv(struct reading *reading, struct ingest_workspace *workspace)
{
    struct entry_lines lines = {.value_parts = 1};
    int status = read_entries(&lines, reading, workspace);
    entry_lines_close(&lines);
    return status;
}
