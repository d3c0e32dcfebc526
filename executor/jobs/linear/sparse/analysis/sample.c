#include "jobs/linear/sparse/analysis/sample.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/sparse/ordering/min_degree.h"
#include "jobs/linear/sparse/symmetry.h"

#include <stdlib.h>

int sample_start(struct sample *sample, const struct source *source, int64_t rows, int64_t nnz)
{
    /* Of a wide matrix's transpose, QR's dense rows are the columns, which this does not see. */
    *sample = (struct sample){.starts = calloc(rows + 1, sizeof(int64_t)),
                              .columns = calloc(nnz + 1, sizeof(int32_t)),
                              .longest = (int64_t)(DENSE_FACTOR * sqrt((double)source->info.cols))};
    if (!sample->starts || !sample->columns)
        return fail_errno(STATUS_SYSTEM, "%s: cannot hold its pattern", source->name);
    return STATUS_OK;
}

void sample_note(struct sample *sample, const struct csr *run, int64_t first_row)
{
    sample->asymmetry += asymmetry_of(run, first_row);
    for (int64_t row = 0; row < run->rows; row++) {
        int64_t length = csr_row_length(run, row), own = first_row + row;
        const int32_t *columns = run->columns + run->starts[row];
        for (int64_t i = 0; run->type == REAL64 && i < length; i++)
            sample->positive_pivots +=
                columns[i] == own && ((const double *)run->values)[run->starts[row] + i] > 0;
        if (length > sample->longest) {
            sample->dense_rows++;
            sample->dense_entries += length;
        } else if (length) {
            int64_t above = columns[length - 1] - own;
            sample->bandwidth = max64(sample->bandwidth, max64(own - columns[0], above));
            sample->wrapping_rows += above > run->cols / 4 * 3;
        }
    }
}

struct taking {
    struct sample *sample;
    const int32_t *numbers; /* optional: those of struct peeled */
};

static int take_run(void *context, const struct csr *run, int64_t first_row)
{
    struct sample *sample = ((struct taking *)context)->sample;
    const int32_t *numbers = ((struct taking *)context)->numbers;
    sample_note(sample, run, first_row);
    for (int64_t row = 0; row < run->rows; row++) {
        if (numbers && numbers[first_row + row] < 0)
            continue;
        int64_t end = sample->starts[sample->rows];
        for (int64_t entry = run->starts[row]; entry < run->starts[row + 1]; entry++) {
            int32_t col = run->columns[entry];
            if (!numbers || (numbers[col] >= 0 && col != first_row + row))
                sample->columns[end++] = numbers ? numbers[col] : col;
        }
        sample->starts[++sample->rows] = end;
    }
    return STATUS_OK;
}

int sample_take(struct sample *sample, const struct source *source, const struct peeled *peeled)
{
    int64_t rows = peeled ? peeled->rows : source->info.rows;
    TRY(sample_start(sample, source, rows, peeled ? peeled->nnz : source->info.nnz));
    sample->peeled_rows = source->info.rows - rows;
    return csr_visit(source, take_run, &(struct taking){sample, peeled ? peeled->numbers : NULL});
}

double sample_leaving_share(const struct sample *sample, int64_t rows)
{
    int64_t count = 0;
    for (int64_t entry = 0; entry < sample->starts[rows]; entry++)
        count += sample->columns[entry] >= rows;
    return (double)count / (double)max64(sample->starts[rows], 1);
}

void sample_free(struct sample *sample)
{
    free(sample->starts);
    free(sample->columns);
    sample->starts = NULL;
    sample->columns = NULL;
}
