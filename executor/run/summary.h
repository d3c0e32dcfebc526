#ifndef MATFIT_RUN_SUMMARY_H
#define MATFIT_RUN_SUMMARY_H

#include <jansson.h>

/* The result's scalar fields and its files, on standard output. */
void summary_print(json_t *result, const char *output_dir);

#endif
