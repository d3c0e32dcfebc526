/* Seeded matrices. Each gives the same values for any chunk size and thread count. */
#ifndef MATFIT_MATRIX_GENERATORS_GENERATORS_H
#define MATFIT_MATRIX_GENERATORS_GENERATORS_H

#include "base/arena.h"
#include "matrix/source.h"
#include "spec/input_spec.h"

struct generator {
    /* Validates the keys, and fills an exact `info` at once whatever the size. */
    int (*describe)(const struct input_spec *input, struct matrix_info *info);
    /* Keeps any tables in the arena. With a counting arena it makes no source. `target` is set
     * only when the rows carry labels. */
    int (*open)(const struct input_spec *input, struct arena *arena, struct source **matrix,
                struct source **target);
};

extern const struct generator dense_generator, classes_generator, stencil_generator;

#endif
