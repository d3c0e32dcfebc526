#ifndef MATFIT_RUN_FILES_IDENTITY_H
#define MATFIT_RUN_FILES_IDENTITY_H

#include "spec/spec.h"
#include "store/checkpoint_control.h"

/* What decides a job's answer: the spec, less its comments, layout and `resources`, and the inputs
 * as they are now. */
int identity_read(struct checkpoint_identity *identity, const struct spec *spec);

/* Whose a result is: of the same text, and of the paths that it names once they are resolved. */
int identity_of_spec(const struct spec *spec, uint64_t *hash);

#endif
