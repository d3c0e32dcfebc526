/* Row weights. */
#ifndef MATFIT_MATRIX_STAGING_WEIGHTS_H
#define MATFIT_MATRIX_STAGING_WEIGHTS_H

#include "matrix/source.h"

/* Replaces one column of real numbers by a source that refuses a negative one. */
int weights_open(struct source **source);

#endif
