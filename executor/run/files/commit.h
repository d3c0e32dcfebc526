/* Moving a finished stage into the output folder: all of it or none, whenever the run is killed.
 * Only what the same spec wrote, and nobody has changed, is replaced. Another spec's result moves
 * to the folder `previous`, and anything else in the way, or an input, to NAME.previous. */
#ifndef MATFIT_RUN_FILES_COMMIT_H
#define MATFIT_RUN_FILES_COMMIT_H

#include "run/files/output.h"
#include "spec/spec.h"

/* Lists the names under "files" in `result`. */
int commit_stage(const struct output *output, const struct spec *spec, json_t *result);

/* Before the first report: sets aside a file of its name that is not an unchanged report. */
int commit_spare_reports(const struct output *output);

/* Finishes a commit that has begun, if there is one. */
int commit_complete(const struct output *output);

#endif
