/* The files of an input: one, a list, or those of a folder as Spark and SystemDS write it. */
#ifndef MATFIT_MATRIX_STAGING_FILES_PARTS_H
#define MATFIT_MATRIX_STAGING_FILES_PARTS_H

#include "spec/input_spec.h"

#include <stdint.h>
#include <time.h>

enum { MAX_PARTS = 100000 };

struct part {
    char *path;
    uint64_t bytes;
    struct timespec modified, changed;
};

struct parts {
    int count;
    struct part *items; /* in the natural order of their names: part-9 before part-10 */
    uint64_t bytes;
    bool partitioned; /* some lie in folders named KEY=VALUE */
};

struct parts_place {
    int part; /* `count` at the very end */
    uint64_t offset;
};

/* The stored bytes before a place. */
uint64_t parts_position(const struct parts *parts, struct parts_place place);

/* The place of a line that starts near `position`, or in a compressed part the nearer of its ends.
 * It never falls as `position` rises. `buffer` is page-aligned, of CODED_BYTES. */
int parts_find_line(const struct parts *parts, uint64_t position, char *buffer,
                    struct parts_place *place);

/* Free the list whether or not this worked. */
int parts_list(struct parts *parts, const char *path);
int parts_of_input(struct parts *parts, const struct input_spec *spec);
void parts_free(struct parts *parts);

#endif
