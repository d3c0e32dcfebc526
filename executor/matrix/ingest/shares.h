/* One input from the shares of its lines that several nodes parsed. */
#ifndef MATFIT_MATRIX_INGEST_SHARES_H
#define MATFIT_MATRIX_INGEST_SHARES_H

#include "matrix/ingest/reading.h"

/* Whether the input's format, and its part in the job, let the nodes share it. */
bool shares_suit(const struct reading *reading, struct split split);

/* Collective. Adds the other nodes' classes to this node's table. */
int shares_unite_classes(const struct reading *reading, struct workspace *workspace);

/* Collective. Makes the findings and the sources those of the whole input. */
int shares_join(struct reading *reading, struct workspace *workspace);

#endif
