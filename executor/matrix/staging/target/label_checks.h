/* Any text can be a label, so a slip makes a class of its own. These point out the likely ones. */
#ifndef MATFIT_MATRIX_STAGING_TARGET_LABEL_CHECKS_H
#define MATFIT_MATRIX_STAGING_TARGET_LABEL_CHECKS_H

#include "matrix/staging/class_table.h"

/* Words among numbers, such as a stray note or a second header. Call it before sorting. */
int check_mixture(const struct class_table *table, const struct input_spec *spec);

/* Makes `pair`, which starts as zeros, two names that look alike, or else two equal numbers. It
 * uses the table up. */
void find_twin_words(struct class_table *table, const char *const *names, int count, int pair[2]);

/* Refuses labels that look alike, unless the spec declares as many classes. Call it after sorting.
 * It uses the table up. */
int check_twins(struct class_table *table, struct class_list list, const struct input_spec *spec);

#endif
