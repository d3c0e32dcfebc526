#include "jobs/linear/sparse/symmetry.h"

#include "base/random.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/matrix/asymmetry.h"

#include <string.h>

static uint64_t bits_of(double value)
{
    uint64_t bits = 0;
    if (value != 0)
        memcpy(&bits, &value, sizeof bits);
    return bits;
}

uint64_t asymmetry_of(const struct csr *rows, int64_t first_row)
{
    const double *values = rows->values;
    bool is_complex = element_is_complex(rows->type);
    uint64_t sum = 0;
    for (int64_t line = 0; line < rows->rows; line++)
        for (int64_t entry = rows->starts[line]; entry < rows->starts[line + 1]; entry++) {
            int64_t row = first_row + line, col = rows->columns[entry];
            if (row == col || magnitude(values, entry, is_complex) == 0)
                continue;
            uint64_t hash = random_bits(0, min64(row, col) << 32 | max64(row, col));
            for (int64_t part = 0; part <= is_complex; part++)
                hash = random_bits(hash, bits_of(values[(entry << is_complex) + part]));
            sum += row < col ? hash : -hash;
        }
    return sum;
}

/* Of the diagonal entries, or 0 where one is not positive or in another node's share. */
static void find_roots(const struct csr *matrix, double *roots)
{
    const double *values = matrix->values;
    for (int64_t row = 0; row < matrix->rows; row++) {
        roots[row] = 0;
        for (int64_t entry = matrix->starts[row]; entry < matrix->starts[row + 1]; entry++)
            if (matrix->columns[entry] == row && values[entry] > 0)
                roots[row] = sqrt(values[entry]);
    }
}

/* The minors of order 1 and 2 are positive, and so is x'A x for x of ones. */
static int may_be_definite(const struct csr *matrix, struct ranks *ranks, double *roots, bool *may)
{
    enum { SUM, SIZES, DENIALS, TOTALS };
    const double *values = matrix->values;
    double totals[TOTALS] = {0};
    find_roots(matrix, roots);
    TRY(ranks_sum(ranks, roots, matrix->rows, REAL64));
    for (int64_t row = 0; row < matrix->rows; row++) {
        totals[DENIALS] += roots[row] == 0;
        for (int64_t entry = matrix->starts[row]; entry < matrix->starts[row + 1]; entry++) {
            int64_t col = matrix->columns[entry];
            totals[SUM] += values[entry];
            totals[SIZES] += col == row ? values[entry] : 0;
            totals[DENIALS] += col != row && fabs(values[entry]) > roots[row] * roots[col];
        }
    }
    TRY(ranks_sum(ranks, totals, TOTALS, REAL64));
    *may = totals[DENIALS] == 0 && !(totals[SUM] < -2e-9 * totals[SIZES]);
    return STATUS_OK;
}

int structure_find(enum structure *structure, const struct csr *matrix, const struct job *job,
                   struct ranks *ranks, double *room)
{
    enum structure asked = job->spec->params.structure;
    *structure = STRUCTURE_GENERAL;
    if (asked == STRUCTURE_GENERAL)
        return STATUS_OK;
    _Atomic uint64_t asymmetry = asymmetry_of(matrix, 0);
    TRY(asymmetry_gather(&asymmetry, ranks));
    if (asymmetry)
        return STATUS_OK;
    bool is_definite = false;
    if (!element_is_complex(matrix->type) && asked != STRUCTURE_SYMMETRIC)
        TRY(may_be_definite(matrix, ranks, room, &is_definite));
    *structure = is_definite ? STRUCTURE_POSITIVE_DEFINITE : STRUCTURE_SYMMETRIC;
    return STATUS_OK;
}

bool symmetry_is_declared(const struct job *job)
{
    return is_symmetric(job->spec->params.structure) || job->inputs->matrix.info.symmetric;
}
