/* Moving a finished stage into the output folder: all of it or none, whenever the run is killed.
 * Only an earlier result's file of the same name is replaced. Anything else in the way, an input,
 * and the rest of an earlier result are renamed to NAME.previous. */
#ifndef MATFIT_RUN_COMMIT_H
#define MATFIT_RUN_COMMIT_H

#include "run/output.h"
#include "spec/spec.h"

/* Lists the names under "files" in `result`. */
int commit_stage(const struct output *output, const struct spec *spec, json_t *result);

/* Finishes a commit that has begun, if there is one. */
int commit_complete(const struct output *output);

#endif
