/* One input from the shares of its lines that several nodes parsed. */
#ifndef MATFIT_MATRIX_INGEST_SHARES_H
#define MATFIT_MATRIX_INGEST_SHARES_H

#include "matrix/ingest/reading.h"

/* As much of the split as the input's format, and its part in the job, allow. */
struct split shares_split(const struct reading *reading, struct split split);

/* Collective. Adds the other nodes' classes to this node's table. */
int shares_unite_classes(const struct reading *reading, struct workspace *workspace);

/* Collective. Makes the findings and the sources those of the whole input. */
int shares_join(struct reading *reading, struct workspace *workspace);

#endif
