/* CSR as three files of text, each one column: indptr, indices and values. */
#include "matrix/formats/sparse_text/sparse_text.h"
#include "matrix/formats/table/csv.h"
#include "matrix/staging/mtd.h"
#include "matrix/staging/sparse/sparse_arrays.h"

#include <math.h>

static int read_arrays(struct sparse_arrays *arrays, struct reading *reading,
                       struct ingest_workspace *workspace)
{
    const struct input_spec *spec = &reading->spec;
    const char *paths[SPARSE_ARRAYS] = {spec->values, spec->indptr, spec->indices};
    for (int i = 0; i < SPARSE_ARRAYS; i++) {
        struct reading *part = &arrays->parts[i];
        part->spec = *spec;
        part->spec.path = paths[i];
        part->spec.format = FORMAT_CSV;
        part->spec.dtype = i == ARRAY_VALUES ? spec->dtype : NULL;
        TRY(mtd_apply(part));
        part->split = reading->split;
        part->split.keeps_rows = false;
        int status = text_read(part, workspace, read_csv);
        reading->is_share = part->is_share; /* after a failure, so that the line gets its number */
        TRY(status);
    }
    const struct reading *starts = &arrays->parts[ARRAY_OUTER];
    bool one_based = spec->one_based ? spec->one_based == STATED_YES : starts->column_range[0] > 0;
    double past_last = arrays->parts[ARRAY_INDICES].column_range[1] + !one_based;
    arrays->one_based = spec->one_based;
    arrays->rows = starts->found.matrix.rows - 1;
    arrays->cols = max64(spec->cols, (int64_t)fmax(1, fmin(past_last, 0x1p50)));
    return sparse_arrays_read(arrays, reading, workspace);
}

int read_csr(struct reading *reading, struct ingest_workspace *workspace)
{
    struct sparse_arrays arrays = {.layout = LAYOUT_CSR};
    int status = read_arrays(&arrays, reading, workspace);
    sparse_arrays_close(&arrays);
    return status;
}
