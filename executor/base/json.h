/* Values for the JSON that the executor and the hooks write. */
#ifndef MATFIT_BASE_JSON_H
#define MATFIT_BASE_JSON_H

#include <jansson.h>

/* Of report.json. */
enum { REPORT_VERSION = 1 };

/* null for NAN. */
json_t *json_measure(double value);
/* null for NULL. File names need not be UTF-8, but JSON must. */
json_t *json_text(const char *text);

#endif
