/* Reading report.json, which may be damaged or someone else's. */
#ifndef MATFIT_HOOKS_REPORT_FILE_H
#define MATFIT_HOOKS_REPORT_FILE_H

#include <jansson.h>

/* A NULL path reads standard input, as a hook does. */
int report_load(json_t **report, const char *path);

/* `path` is keys joined by dots. These give NULL, NAN and "" for what is absent or mistyped. */
json_t *json_at(const json_t *json, const char *path);
double json_number_at(const json_t *json, const char *path);
const char *json_text_at(const json_t *json, const char *path);

#endif
