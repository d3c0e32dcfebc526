/* FILE.matfit.json: what a full scan found, so that later plans are exact without one. */
#ifndef MATFIT_MATRIX_INGEST_SIDECAR_H
#define MATFIT_MATRIX_INGEST_SIDECAR_H

#include "matrix/staging/reading.h"

#define SIDECAR_SUFFIX ".matfit.json"

/* Fills the findings if a sidecar is of this very file, read with these keys. Any other is passed
 * over. */
int sidecar_load(struct reading *reading, bool *loaded);
int sidecar_save(const struct reading *reading);

#endif
