#ifndef MATFIT_REPORT_VALUES_H
#define MATFIT_REPORT_VALUES_H

#include <jansson.h>

/* null for NAN. */
json_t *json_measure(double value);
/* null for NULL. File names need not be UTF-8, but JSON must. */
json_t *json_text(const char *text);

#endif
