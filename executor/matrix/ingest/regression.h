/* What the keys of a regression make of a qr job's inputs. */
#ifndef MATFIT_MATRIX_INGEST_REGRESSION_H
#define MATFIT_MATRIX_INGEST_REGRESSION_H

#include "matrix/ingest/inputs.h"

/* Copies the matrix and the target to `given`, and replaces them by any views that the spec calls
 * for. The caller closes `views`, which only open inputs get. */
int inputs_apply_terms(struct inputs *inputs, const struct spec *spec, struct source *views[2]);

#endif
