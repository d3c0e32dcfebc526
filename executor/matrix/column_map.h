/* Which columns of its file a matrix has, and what the file calls them. */
#ifndef MATFIT_MATRIX_COLUMN_MAP_H
#define MATFIT_MATRIX_COLUMN_MAP_H

#include "spec/input_spec.h"

#include <jansson.h>

enum { MAX_COLUMN_RUNS = 3 * MAX_LISTED_COLUMNS + 8 };

struct column_run {
    int64_t first, count;
};

struct column_choice {
    int64_t cols;   /* of the matrix */
    int64_t target; /* the table's column, or -1 */
    int run_count;
    struct column_run runs[MAX_COLUMN_RUNS]; /* the matrix's columns, in order */
};

/* Later columns go by their numbers, and longer names are cut short. */
enum { MAX_NAMED_COLUMNS = 4096, MAX_NAME_BYTES = 96 };

enum { MAX_CATEGORICAL = 256 };

/* It stands for a column of 0 and 1 for each level but the first. */
struct categorical {
    int64_t col;                     /* among the chosen columns */
    json_t *levels;                  /* their names; first a null, if each has a column */
    const struct level_order *order; /* the spec's, or NULL */
};

struct column_map {
    int64_t width;  /* of the file; 0 when the matrix is all of it, and has no names */
    int64_t margin; /* empty columns at the left */
    struct column_choice choice;
    struct column_choice rhs; /* the targets if there are several, and then any weights */
    bool has_weights;
    int categorical_count;
    struct categorical categorical[MAX_CATEGORICAL]; /* from left to right */
    int64_t intercept; /* counted from 1, a column of ones that the file does not have; or 0 */
    json_t *names;     /* by the file's columns; NULL without a header */
};

/* The file's column that is the matrix's column `col`, both from 0. */
int64_t column_in_file(const struct column_choice *choice, int64_t col);

/* The reverse, or -1. */
int64_t column_in_choice(const struct column_choice *choice, int64_t column);

static inline bool column_is_chosen(const struct column_choice *choice, int64_t column)
{
    return column_in_choice(choice, column) >= 0;
}

/* Names the file's next column. */
void column_map_add_name(struct column_map *map, const char *name);

void column_map_free(struct column_map *map);

/* Of the file's column, or NULL. `map` may be NULL. */
const char *file_column_name(const struct column_map *map, int64_t column);

struct column_text {
    char text[2 * MAX_NAME_BYTES + 32];
};

/* For a message, after the word "column": "4 (price)", or "4". `map` may be NULL. */
struct column_text file_column_text(const struct column_map *map, int64_t column);
struct column_text matrix_column_text(const struct column_map *map, int64_t col);

/* For a result: "price", "region=north", "intercept", or without a header "x4". */
struct column_text matrix_column_name(const struct column_map *map, int64_t col);

/* Adds "columns", and any "target_column", "weights_column", "categorical" and "left_out": names,
 * or ranges of numbers from 1. */
void column_map_describe(const struct column_map *map, json_t *description);

/* Control characters, and bytes that are not UTF-8, become '?'. */
json_t *printable_text(const char *text);

#endif
