/* The files of an input: one, or those of a folder as Spark and SystemDS write it. */
#ifndef MATFIT_MATRIX_INGEST_PARTS_H
#define MATFIT_MATRIX_INGEST_PARTS_H

#include <stdint.h>
#include <time.h>

enum { MAX_PARTS = 100000 };

struct part {
    char *path;
    uint64_t bytes;
    struct timespec modified;
};

struct parts {
    int count;
    struct part *items; /* in the natural order of their names: part-9 before part-10 */
    uint64_t bytes;
};

/* Free the list whether or not this worked. */
int parts_list(struct parts *parts, const char *path);
void parts_free(struct parts *parts);

#endif
