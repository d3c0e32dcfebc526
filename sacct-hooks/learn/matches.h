/* The files that a name in a script may stand for. */
#ifndef MATFIT_LEARN_MATCHES_H
#define MATFIT_LEARN_MATCHES_H

#include <jansson.h>
#include <stdbool.h>

/* In a name, these stand for the array task's number, and for text that only the job will know. */
#define TASK_MARK "\1"
#define UNKNOWN_MARK "\2"

struct matcher {
    int folder;
    const char *tasks; /* the list of --array, or NULL */
    double deadline;   /* by meter_now(); later matches are left out, and `was_late` is set */
    bool was_late;
    json_t *listings; /* by path, the sorted names in each folder that has been read */
    void (*found)(void *context, const char *path);
    void *context;
};

/* Whether it has a mark or one of the shell's wildcards. */
bool name_is_pattern(const char *name);

/* In a fixed order. A path that is found need not exist. */
void matches_find(struct matcher *matcher, const char *name);

#endif
