/* The sparse products, a block of classes at a time. `width` is a constant at each call, so that a
 * row's part of the block stays in registers. */

INLINE void TYPED(score_block)(const struct chunk *rows, int64_t vectors, int width,
                                      const VECTOR *model, VECTOR *scores)
{
    const REAL *values = rows->values;
    const int32_t *columns = rows->columns;
    const int64_t *starts = rows->starts;
    const int64_t last = starts[rows->rows] - 1;
    for (int64_t row = 0, count = rows->rows; row < count; row++, scores += vectors) {
        VECTOR sums[WIDEST_BLOCK];
        UNROLLED
        for (int v = 0; v < width; v++)
            sums[v] = (VECTOR){0};
        prefetch(scores + ROWS_AHEAD * vectors, width);
        for (int64_t at = starts[row], end = starts[row + 1]; at < end; at++) {
            const VECTOR *line = opaque(model + columns[at] * vectors);
            if (width <= NARROW_BLOCK)
                prefetch(model + columns[min64(at + NARROW_ENTRIES_AHEAD, last)] * vectors, width);
            UNROLLED
            for (int v = 0; v < width; v++)
                sums[v] += values[at] * line[v];
        }
        UNROLLED
        for (int v = 0; v < width; v++)
            scores[v] = sums[v];
    }
}

INLINE void TYPED(accumulate_block)(const struct chunk *rows, int64_t vectors, int width,
                                           const VECTOR *residuals, VECTOR *gradient)
{
    const REAL *values = rows->values;
    const int32_t *columns = rows->columns;
    const int64_t *starts = rows->starts;
    const int64_t last = starts[rows->rows] - 1;
    for (int64_t row = 0, count = rows->rows; row < count; row++, residuals += vectors) {
        VECTOR held[WIDEST_BLOCK];
        UNROLLED
        for (int v = 0; v < width; v++)
            held[v] = residuals[v];
        for (int64_t at = starts[row], end = starts[row + 1]; at < end; at++) {
            VECTOR *line = opaque(gradient + columns[at] * vectors);
            REAL value = values[at];
            int64_t ahead = width <= NARROW_BLOCK ? NARROW_ENTRIES_AHEAD : ENTRIES_AHEAD;
            prefetch(gradient + columns[min64(at + ahead, last)] * vectors, width);
            UNROLLED
            for (int v = 0; v < width; v++)
                line[v] += value * held[v];
        }
    }
}

INLINE void TYPED(product)(const struct tile_work *work, bool transposed, const VECTOR *from,
                                  VECTOR *to)
{
    int64_t vectors = work->shape.stride / LANES, blocks = class_blocks(&work->shape);
    for (int64_t block = 0; block < blocks; block++) {
        int64_t first = block * vectors / blocks, end = (block + 1) * vectors / blocks;
        UNROLLED
        for (int width = 1; width <= WIDEST_BLOCK; width++)
            if (width == end - first && transposed)
                TYPED(accumulate_block)(&work->rows, vectors, width, from + first, to + first);
            else if (width == end - first)
                TYPED(score_block)(&work->rows, vectors, width, from + first, to + first);
    }
}

static void TYPED(score)(struct device *device, const struct tile_work *work, const void *model,
                         void *scores)
{
    (void)device;
    TYPED(product)(work, false, model, scores);
}

static void TYPED(accumulate)(struct device *device, const struct tile_work *work)
{
    (void)device;
    TYPED(product)(work, true, work->scores, work->gradient);
}
