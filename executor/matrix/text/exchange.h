/* For text whose lines belong to no node: each parses a share, and all get all the values. */
#ifndef MATFIT_MATRIX_TEXT_EXCHANGE_H
#define MATFIT_MATRIX_TEXT_EXCHANGE_H

#include "matrix/text/text.h"

struct value_sink {
    void *context;
    int (*take)(void *context, const void *values, uint64_t bytes); /* whole entries */
};

/* Collective, after the scan of a share. Gives the sink every node's finished spool, in the text's
 * order, and closes this node's. From then on the text and the reading count as read whole. */
int text_exchange(struct text *text, struct reading *reading, struct spool *own,
                  struct value_sink sink);

#endif
