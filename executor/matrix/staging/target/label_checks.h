/* Any text can be a label, so a slip makes a class of its own. These point out the likely ones. */
#ifndef MATFIT_MATRIX_STAGING_TARGET_LABEL_CHECKS_H
#define MATFIT_MATRIX_STAGING_TARGET_LABEL_CHECKS_H

#include "matrix/staging/class_table.h"

/* Words among numbers, such as a stray note or a second header. Call it before sorting. */
int check_mixture(const struct class_table *table, const struct input_spec *spec);

/* After sorting. It uses the table up. */
void warn_of_twins(struct class_table *table, struct class_list list, const char *path);

#endif
