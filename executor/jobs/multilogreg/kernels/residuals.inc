/* From a row's scores to its probabilities, loss and residuals. */

/* exp(x) for x <= 0, to the last digit or so. What is too small to matter becomes zero, since
 * subnormal numbers are slow. */
INLINE VECTOR TYPED(exp)(VECTOR x)
{
    static const double inverse_factorials[] = {1,
                                                1,
                                                1. / 2,
                                                1. / 6,
                                                1. / 24,
                                                1. / 120,
                                                1. / 720,
                                                1. / 5040.,
                                                1. / 40320.,
                                                1. / 362880.,
                                                1. / 3628800.,
                                                1. / 39916800.,
                                                1. / 479001600.};
    const bool is_double = sizeof(REAL) == 8;
    const int fraction_bits = is_double ? 52 : 23, degree = is_double ? 12 : 8;
    /* Adding this rounds to a whole number, and leaves its biased value in the lowest bits. */
    const REAL rounder = is_double ? 0x1.8p52 + 1023 : 0x1.8p23 + 127;
    const REAL ln2_head = is_double ? 0x1.62e42feep-1 : 0x1.62e4p-1;
    const REAL ln2_tail = is_double ? 0x1.a39ef35793c76p-33 : 0x1.7f7d1cp-20;

    BITS negligible = x < (REAL)(is_double ? -500 : -50);
    x = (VECTOR)((BITS)x & ~negligible);
    VECTOR rounded = x * (REAL)M_LOG2E + rounder, doublings = rounded - rounder;
    VECTOR rest = x - doublings * ln2_head - doublings * ln2_tail;
    /* Two terms a step, which halves the chain of dependent operations. */
    VECTOR square = rest * rest, series = (REAL)inverse_factorials[degree] + (VECTOR){0};
    UNROLLED
    for (int power = degree - 2; power >= 0; power -= 2)
        series = series * square +
                 (rest * (REAL)inverse_factorials[power + 1] + (REAL)inverse_factorials[power]);
    return series * (VECTOR)(((BITS)rounded & 0x7ff & ~negligible) << fraction_bits);
}

INLINE REAL TYPED(total)(VECTOR vector)
{
    REAL total = 0;
    UNROLLED
    for (int lane = 0; lane < LANES; lane += 2)
        total += vector[lane] + vector[lane + 1];
    return total;
}

/* Returns the greatest score. */
INLINE REAL TYPED(add_intercepts)(VECTOR *scores, const VECTOR *intercepts, int64_t vectors)
{
    VECTOR top = {0};
    for (int64_t v = 0; v < vectors; v++) {
        VECTOR score = scores[v] += intercepts[v];
        BITS above = score > top;
        top = (VECTOR)(((BITS)score & above) | ((BITS)top & ~above));
    }
    REAL greatest = top[0];
    UNROLLED
    for (int lane = 1; lane < LANES; lane++)
        greatest = top[lane] > greatest ? top[lane] : greatest;
    return greatest;
}

/* Leaves the odds against the likeliest class, and returns their sum. */
INLINE REAL TYPED(to_odds)(VECTOR *scores, REAL greatest, int64_t vectors)
{
    VECTOR sums = {0};
    for (int64_t v = 0; v < vectors; v++)
        sums += scores[v] = TYPED(exp)(scores[v] - greatest);
    return TYPED(total)(sums);
}

/* odds *= slope - the mean slope under the probabilities. */
INLINE void TYPED(curve)(VECTOR *odds, REAL share, const VECTOR *slopes,
                                const VECTOR *intercept_slopes, int64_t vectors)
{
    VECTOR sums = {0};
    for (int64_t v = 0; v < vectors; v++)
        sums += odds[v] * (slopes[v] + intercept_slopes[v]);
    REAL mean = TYPED(total)(sums) * share;
    for (int64_t v = 0; v < vectors; v++)
        odds[v] *= slopes[v] + intercept_slopes[v] - mean;
}

static void TYPED(note_range)(struct totals *totals, const REAL *scores, int64_t classes)
{
    for (int64_t k = 0; k < classes; k++) {
        if (scores[k] < totals->least_score)
            totals->least_score = scores[k];
        if (scores[k] > totals->greatest_score)
            totals->greatest_score = scores[k];
    }
}

static void TYPED(find_residuals)(struct device *device, const struct tile_work *work)
{
    (void)device;
    const enum pass_kind kind = work->kind;
    const bool labelled = kind != PASS_CURVATURE && kind != PASS_PROBABILITIES;
    const REAL *row_weights = work->rows.weights;
    const int64_t vectors = work->shape.stride / LANES, last = work->shape.features * vectors;
    const VECTOR *intercepts =
        work->intercepts ? work->intercepts : (const VECTOR *)work->weights + last;
    /* The loss has a logarithm for each row; multiplying first saves nearly all of them. */
    double loss = 0, product = 1;
    for (int64_t row = 0; row < work->rows.rows; row++) {
        VECTOR *line = (VECTOR *)work->scores + row * vectors;
        REAL *scores = (REAL *)line, greatest = TYPED(add_intercepts)(line, intercepts, vectors);
        int32_t label = labelled ? work->rows.labels[row] : 0;
        if (kind == PASS_LOGGED_GRADIENT)
            TYPED(note_range)(work->totals, scores, work->shape.classes);
        REAL weight = !row_weights            ? 1
                      : kind == PASS_HELD_OUT ? -row_weights[row]
                                              : row_weights[row];
        weight = weight > 0 ? weight : 0;
        loss += weight * (greatest - scores[label]);
        REAL sum = TYPED(to_odds)(line, greatest, vectors), share = 1 / sum;
        if (row_weights)
            loss += weight * log((double)sum);
        else
            product *= sum;
        if (product > 0x1p900) {
            loss += log(product);
            product = 1;
        }
        if (kind == PASS_CURVATURE) {
            const VECTOR *slopes = (const VECTOR *)work->slopes + row * vectors;
            TYPED(curve)(line, share, slopes, (const VECTOR *)work->direction + last, vectors);
        } else if (labelled) {
            scores[label] -= sum;
        }
        for (int64_t v = 0; v < vectors; v++) {
            VECTOR residual = line[v] *= share * weight;
            if (kind != PASS_PROBABILITIES)
                ((VECTOR *)work->gradient)[last + v] += residual;
        }
    }
    if (labelled)
        work->totals->loss += loss + log(product);
}
