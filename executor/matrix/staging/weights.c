#include "matrix/staging/weights.h"

#include "base/status.h"

#include <complex.h>

static int read_block(const struct source *source, int64_t row, int64_t col, struct view to,
                      bool transposed, void *buffer)
{
    TRY(source_read_block(source->inner, row, col, to, transposed, buffer));
    for (int64_t i = 0, step = transposed ? to.stride : 1; i < to.rows * to.cols; i++) {
        double weight = to.type == REAL64 ? ((const double *)to.data)[i * step]
                                          : creal(view_get(to, i * step, 0));
        if (weight < 0)
            return fail(STATUS_INPUT, "%s: the weight of row %jd is %g; none may be negative",
                        source->name, (intmax_t)(row + i + 1), weight);
    }
    return STATUS_OK;
}

int weights_open(struct source **source)
{
    static const struct source_ops ops = {.read_block = read_block};
    return source_wrap(source, &ops);
}
