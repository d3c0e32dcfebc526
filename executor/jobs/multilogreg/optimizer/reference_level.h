/* Separation on the level of a category that has no feature: the rows where a run of 0/1 features,
 * of which no row has two, are all zero. The constant less their sum is that level's indicator. */
#ifndef MATFIT_JOBS_MULTILOGREG_OPTIMIZER_REFERENCE_LEVEL_H
#define MATFIT_JOBS_MULTILOGREG_OPTIMIZER_REFERENCE_LEVEL_H

#include "jobs/multilogreg/objective/objective.h"

/* Finds the features of a category whose reference level lacks a class in this sample, or none. It
 * is collective. `room` has a model and an entry for each feature, and `class_rows` one for each
 * class. */
int reference_level_find(const struct objective *objective, int64_t every, double *room,
                         double *class_rows, struct share *features);

#endif
