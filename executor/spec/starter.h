/* The commented spec that `matfit init` writes. */
#ifndef MATFIT_SPEC_STARTER_H
#define MATFIT_SPEC_STARTER_H

#include "spec/spec.h"

#include <stdio.h>

/* Paths are as typed in the spec's folder. */
struct starter {
    enum job_name job;
    const char *matrix;        /* NULL for a generated problem */
    const char *target;        /* B or Y; may be NULL */
    const char *target_column; /* or that column of the matrix's file; may be NULL */
    const char *output;
};

int starter_write(const struct starter *starter, FILE *to);

#endif
