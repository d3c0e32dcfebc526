/* A model remembers which columns it was trained on, so that new rows are read as its own were. */
#ifndef MATFIT_MATRIX_STAGING_TRAINED_COLUMNS_H
#define MATFIT_MATRIX_STAGING_TRAINED_COLUMNS_H

#include "matrix/column_map.h"

/* Adds "width", "positions", and any "columns" and "categorical", for input_spec.trained. */
void trained_columns_describe(const struct column_map *map, json_t *input);

/* Unless the spec lists `columns`, chooses the model's: by name, or without a header by position in
 * a table as wide as the model's. */
int trained_columns_take(struct column_map *map, const struct input_spec *spec);

/* The model's levels of that chosen column, or NULL. */
json_t *trained_levels(const struct input_spec *spec, int64_t col);

#endif
