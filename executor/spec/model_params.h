/* The params of a multilogreg job. */
#ifndef MATFIT_SPEC_MODEL_PARAMS_H
#define MATFIT_SPEC_MODEL_PARAMS_H

#include "spec/field.h"
#include "spec/spec.h"

/* NULL ends the list. */
extern const char *const MODEL_KEYS[];

void model_params_read(struct spec_params *params, struct field field);

#endif
