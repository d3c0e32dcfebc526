#include "jobs/linear/sparse/symmetry.h"

#include "base/random.h"
#include "base/sizes.h"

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

/* The minors of order 1 and 2 are positive, and so is x'A x for x of ones. */
static bool may_be_definite(const struct csr *matrix, double *roots)
{
    const double *values = matrix->values;
    double sum = 0, sizes = 0;
    for (int64_t row = 0; row < matrix->rows; row++) {
        int64_t entry = matrix->starts[row], end = matrix->starts[row + 1];
        while (entry < end && matrix->columns[entry] < row)
            entry++;
        if (entry == end || matrix->columns[entry] > row || values[entry] <= 0)
            return false;
        roots[row] = sqrt(values[entry]);
        sum += values[entry] / 2;
        sizes += values[entry];
        while (--entry >= matrix->starts[row]) {
            if (fabs(values[entry]) > roots[row] * roots[matrix->columns[entry]])
                return false;
            sum += values[entry];
        }
    }
    return !(sum < -1e-9 * sizes);
}

enum structure structure_of(const struct csr *matrix, const struct job *job, double *room)
{
    enum structure asked = job->spec->params.structure;
    if (asked == STRUCTURE_GENERAL || asymmetry_of(matrix, 0))
        return STRUCTURE_GENERAL;
    bool is_real = !element_is_complex(matrix->type);
    return is_real && asked != STRUCTURE_SYMMETRIC && may_be_definite(matrix, room)
               ? STRUCTURE_POSITIVE_DEFINITE
               : STRUCTURE_SYMMETRIC;
}

bool symmetry_is_declared(const struct job *job)
{
    return is_symmetric(job->spec->params.structure) || job->inputs->matrix.info.symmetric;
}
