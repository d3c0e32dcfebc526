/* The distinct labels, numbered as first met. */
#ifndef MATFIT_MATRIX_STAGING_CLASS_TABLE_H
#define MATFIT_MATRIX_STAGING_CLASS_TABLE_H

#include "spec/input_spec.h"

#include <jansson.h>

enum { CLASS_WORD_BYTES = 2 << 20 };

/* How a 1 or 0 was spelt, if as true or false. Among words it keeps that name. */
enum truth_spelling { NO_TRUTH, TRUTH_LOWER, TRUTH_TITLE, TRUTH_UPPER };

/* A number, or with `word` a piece of text. */
struct label {
    double value;
    const char *word;
    int32_t length;
    int16_t truth; /* enum truth_spelling */
    int16_t group; /* labels of different groups differ: for the levels of several columns */
};

struct class_table {
    int32_t count, word_bytes;
    int32_t slots[2 * MAX_CLASSES]; /* a class's number plus 1 */
    struct label labels[MAX_CLASSES];
    char words[CLASS_WORD_BYTES];
};

void class_table_clear(struct class_table *table);

/* The label's number, or -1 when the table is full. */
int32_t class_table_add(struct class_table *table, struct label label);

/* The label's number, or -1 if it has none yet. Safe while another thread adds. */
int32_t class_table_find(const struct class_table *table, const struct label *label);

/* A string, or null for one that is not UTF-8; or a number. */
json_t *label_json(const struct label *label);

/* Of a table of words, in their order: for a helper program to pass on. */
json_t *class_table_words(const struct class_table *table);

/* What class_table_sort needs. */
uint64_t class_list_bytes(int64_t classes, int64_t word_bytes);

struct class_list {
    const char **names; /* ascending: by value, or by bytes if any is a word */
    double *values;     /* NULL for words */
    int32_t *ranks;     /* from a class's number to its place in `names` */
};

/* Clear the table before adding to it again. */
struct class_list class_table_sort(struct class_table *table, void *memory);

#endif
