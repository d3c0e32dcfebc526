/* One input from the rows that several nodes read and keep. */
#ifndef MATFIT_MATRIX_INGEST_SHARES_H
#define MATFIT_MATRIX_INGEST_SHARES_H

#include "matrix/staging/reading.h"

/* As much of the split as the input's format allows. */
struct split shares_split(const struct reading *reading, struct split split);

/* Collective. Makes the findings and the sources those of the whole input. */
int shares_join(struct reading *reading);

#endif
