/* The accounting record: a report's summary as one line of a job's Comment. */
#ifndef MATFIT_HOOKS_RECORD_H
#define MATFIT_HOOKS_RECORD_H

#include <jansson.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#define LEARN_MARK "matfit-learn="

enum { RECORD_VERSION = 1, COMMENT_LIMIT = 1024, RECORD_ADVICE_MAX = 4 };

enum time_part {
    TIME_PARSE,
    TIME_COMPUTE,
    TIME_DISK,
    TIME_COPY,
    TIME_COMMUNICATION,
    TIME_OTHER,
    TIME_PARTS
};

/* What a record leaves out is "" or NAN. Sizes are bytes, times seconds, and shares 0 to 1. */
struct record {
    const char *job, *state, *type, *device, *phase, *user_set, *gpu_source;
    const char *partial; /* why it is not of the whole job: "tasks", "steps", "nodes", "commands" */
    const char *advice, *gpu_each, *node_each, *output; /* read by the functions below */
    double started, restart, resumed_at, exit_code, rows, cols, cpus, gpus, nodes;
    double threads, cpus_per_task;
    double chunk, chunks, fraction;
    double mem_plan, mem_peak, mem_min, page_cache, reserve, reserve_seconds;
    double seconds, planned_seconds, time[TIME_PARTS];
    double cpu_seconds, imbalance, flop_rate, peak_flop_rate;
    double gpu_utilization, gpu_recent_utilization, gpu_mem_plan, gpu_mem_peak, gpu_mem_total;
    double disk_read, disk_written, io_read, io_written, to_gpu, from_gpu, scratch;
    double cpu_joules, gpu_joules;
};

void record_clear(struct record *record);

/* Writes as many pairs as `size` holds, the most useful first. False when the essential ones do
 * not fit. */
bool record_write(char *line, size_t size, const json_t *report);

/* The word "matfit-learn=...", by which --matfit-learn knows a script's runs; or "". */
struct learn_mark {
    char text[64];
};

/* `where` may be NULL, and is left alone when there is none. */
struct learn_mark record_learn_mark(const char *comment, const char **where);

/* The length of the user's own text in a comment. */
size_t record_user_length(const char *comment);

/* Cuts `comment` down to the user's text, and points into the rest. Damaged pairs are left out.
 * False, with the comment unchanged, when it has no record of this version. */
bool record_read(struct record *record, char *comment);

struct record_advice {
    char kind[16];
    double value, seconds, instead_of_seconds;
};

int record_advice(const struct record *record, struct record_advice advice[RECORD_ADVICE_MAX]);

/* A GPU's or a node's own figures. */
struct record_part {
    double utilization, mem_peak, communication;
};

/* `list` is gpu_each or node_each. False past its end. */
bool record_part(struct record_part *part, const char *list, int index);

/* Its pairs, with sizes in bytes. */
json_t *record_json(const struct record *record);

/* False when the record names no output folder. */
bool record_output(const struct record *record, char path[PATH_MAX]);

#endif
