/* Which columns of its file a matrix has, and what the file calls them. */
#ifndef MATFIT_MATRIX_COLUMN_MAP_H
#define MATFIT_MATRIX_COLUMN_MAP_H

#include "spec/input_spec.h"

#include <jansson.h>

enum { MAX_COLUMN_RUNS = 2 * MAX_LISTED_COLUMNS + 4 };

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

struct column_map {
    int64_t width;  /* of the file; 0 when the matrix is all of it, and has no names */
    int64_t margin; /* empty columns at the left */
    struct column_choice choice;
    json_t *names; /* by the file's columns; NULL without a header */
};

/* The file's column that is the matrix's column `col`, both from 0. */
int64_t column_in_file(const struct column_choice *choice, int64_t col);
bool column_is_chosen(const struct column_choice *choice, int64_t column);

/* Names the file's next column. */
void column_map_add_name(struct column_map *map, const char *name);

struct column_text {
    char text[MAX_NAME_BYTES + 32];
};

/* For a message, after the word "column": "4 (price)", or "4". `map` may be NULL. */
struct column_text file_column_text(const struct column_map *map, int64_t column);
struct column_text matrix_column_text(const struct column_map *map, int64_t col);

/* Adds "columns", and any "target_column" and "left_out": names, or ranges of numbers from 1. */
void column_map_describe(const struct column_map *map, json_t *description);

/* Control characters, and bytes that are not UTF-8, become '?'. */
json_t *printable_text(const char *text);

#endif
