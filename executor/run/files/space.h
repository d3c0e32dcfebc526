/* Finding a full disk or quota before the work instead of after it. */
#ifndef MATFIT_RUN_FILES_SPACE_H
#define MATFIT_RUN_FILES_SPACE_H

#include "plan/plan.h"
#include "run/files/output.h"

/* What is in the two folders already counts towards the need. */
int space_check(const struct plan *plan, const struct output *output, const char *scratch_dir);

#endif
