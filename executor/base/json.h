/* Writing and reading the JSON that the executor and the hooks share. */
#ifndef MATFIT_BASE_JSON_H
#define MATFIT_BASE_JSON_H

#include <jansson.h>
#include <stdbool.h>

/* Of report.json. */
enum { REPORT_VERSION = 1 };

/* null for NAN. */
json_t *json_measure(double value);
/* null for NULL. File names need not be UTF-8, but JSON must. */
json_t *json_text(const char *text);

void json_set_measure(json_t *object, const char *key, double value);

double json_number_or_nan(const json_t *json);

/* `path` is keys joined by dots. These give NULL, NAN, 0 and "" for what is absent or mistyped. */
json_t *json_at(const json_t *json, const char *path);
double json_number_at(const json_t *json, const char *path);
json_int_t json_integer_at(const json_t *json, const char *path);
const char *json_text_at(const json_t *json, const char *path);

/* Writes a JSON string, which is a YAML one too. False, leaving it out, if it is not UTF-8. */
bool json_put_quoted(FILE *to, const char *before, const char *text, const char *after);

#endif
