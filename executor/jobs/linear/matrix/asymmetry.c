#include "jobs/linear/matrix/asymmetry.h"

#include "base/random.h"
#include "base/sizes.h"
#include "base/status.h"
#include "base/vectorized.h"
#include "jobs/linear/matrix/vectors.h"

VECTORIZED static uint64_t hash_run(const double *values, double sign, const uint64_t *weights,
                                    int64_t first, int64_t end)
{
    uint64_t sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = first; i < end; i++) {
        union {
            double value;
            uint64_t bits;
        } entry = {sign * values[i] + 0.0}; /* the sum makes a negative zero positive */
        sum += (entry.bits ^ entry.bits >> 32) * weights[i];
    }
    return sum;
}

/* Each entry is weighed by an odd number for its row and one for its column, so a single one that
 * differs from its mirror image always shows. */
uint64_t asymmetry_hash(struct view values, int64_t row, int64_t col)
{
    uint64_t weights[ASYMMETRY_ROWS], sum = 0;
    double room[ASYMMETRY_ROWS];
    for (int64_t i = 0; i < values.rows; i++)
        weights[i] = random_bits(5, row + i) | 1;
    for (int64_t line = 0; line < values.cols; line++)
        for (int part = 0; part < parts_of(values); part++) {
            const double *run = part_of(view_cols(values, line, 1), part, 1, room).data;
            int64_t above = max64(0, min64(values.rows, col + line - row));
            /* The diagonal's real part is free, and its imaginary part must be zero. */
            int64_t below = max64(0, min64(values.rows, col + line - row + !part));
            sum += (hash_run(run, 1, weights, below, values.rows) -
                    hash_run(run, part ? -1 : 1, weights, 0, above)) *
                   (random_bits(5, col + line) | 1) * (1 + 2 * random_bits(6, part));
        }
    return sum;
}

/* In halves, whose sums doubles hold exactly. */
int asymmetry_gather(_Atomic uint64_t *sum, struct ranks *ranks)
{
    double halves[] = {(uint32_t)*sum, (double)(*sum >> 32)};
    TRY(ranks_sum(ranks, halves, 2, REAL64));
    *sum = (uint64_t)halves[0] + ((uint64_t)halves[1] << 32);
    return STATUS_OK;
}
