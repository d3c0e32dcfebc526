/* One input, from its spec to its findings and sources. */
#ifndef MATFIT_MATRIX_INGEST_READ_H
#define MATFIT_MATRIX_INGEST_READ_H

#include "matrix/staging/reading.h"

/* Runs the format's reader, then picks columns and finds the classes. */
int reading_run(struct reading *reading, struct ingest_workspace *workspace);

/* For a file that does not exist yet. */
int reading_declare(struct reading *reading);

#endif
