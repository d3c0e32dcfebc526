/* What a full reading of an input shows, for `matfit inspect`. */
#ifndef MATFIT_MATRIX_INGEST_FACTS_H
#define MATFIT_MATRIX_INGEST_FACTS_H

#include "matrix/ingest/inputs.h"

#include <jansson.h>

/* Checks every value of an open input, and adds to `facts`. `target` is one that it carries, or
 * NULL. Starts a phase of the arena. */
int input_facts(json_t *facts, const struct input_spec *spec, const struct input *input,
                const struct source *target, struct arena *arena);

/* For people. */
void facts_print(json_t *facts, int indent);

/* One entry of inputs_describe. */
void facts_print_line(const json_t *facts);

#endif
