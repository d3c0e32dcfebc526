/* A spec's inputs together: what each is for, and its shape as a login node can know it. */
#ifndef MATFIT_MATRIX_INGEST_PROBE_H
#define MATFIT_MATRIX_INGEST_PROBE_H

#include "matrix/generators/generators.h"
#include "matrix/staging/reading.h"
#include "spec/spec.h"

enum { READINGS = SPEC_INPUTS };

struct readings {
    union {
        struct {
            struct reading matrix, target, coefficients, weights;
        };
        struct reading each[READINGS];
    };
    struct source *views[2]; /* of the matrix and the target */
    bool wants_all_rows;     /* a node must read rows beyond its share */
    /* What summing the matrix's rows takes, as the probe saw it; no gram_capacity if it cannot. */
    struct workspace_needs summing;
    bool sums_rows;
};

const struct generator *generator_of(const struct input_spec *spec);

int readings_probe(struct readings *all, const struct spec *spec);

/* Describes a generated input, which may take its rows from the matrix. Others are left alone. */
int readings_shape_generator(struct readings *all, struct reading *reading,
                             const struct spec *spec);

/* Exact row counts must agree; an estimated one gives way. */
int readings_match_rows(struct readings *all);

#endif
