/* Reading report.json, which may be damaged or someone else's. */
#ifndef MATFIT_HOOKS_REPORT_FILE_H
#define MATFIT_HOOKS_REPORT_FILE_H

#include "base/json.h"

/* A NULL path reads standard input, as a hook does. */
int report_load(json_t **report, const char *path);

#endif
