#ifndef MATFIT_MATRIX_STAGING_HELD_ROWS_H
#define MATFIT_MATRIX_STAGING_HELD_ROWS_H

#include "matrix/source.h"

/* Replaces a source of the rows `held`, which may be NULL when there are none, by one that has the
 * whole input's shape and row numbers. Reading any other row fails. */
int held_rows_open(struct source **source, const struct matrix_info *whole, struct share held,
                   const char *name);

#endif
