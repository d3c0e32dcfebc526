/* Reading the numbers, times and comma-separated lists that Slurm prints. A NULL list is empty. */
#ifndef MATFIT_BASE_SLURM_TEXT_H
#define MATFIT_BASE_SLURM_TEXT_H

#include <stdbool.h>
#include <stddef.h>

/* Holds the name of a partition or a GPU type. */
enum { NAME_BYTES = 64 };

/* The number that `text` starts with: "2048", "2K", "1.50G". NAN for "Unknown", "UNLIMITED" and the
 * like, and for a counter that has wrapped. */
double slurm_number(const char *text);

/* The whole number in an environment variable, such as SLURM_JOB_ID. */
long variable_number(const char *name, long when_unset);
/* Removes those whose names match a shell pattern, which may use @(A|B) and its like. */
void variables_unset(const char *pattern);

/* M, M:S, H:M:S, D-H, D-H:M or D-H:M:S, up to a comma, a space or the end; otherwise NAN. */
double slurm_seconds(const char *text);

/* Copies the next item and moves `list` past it. Commas in parentheses do not split. */
bool list_next(const char **list, char *item, size_t size);
bool list_has(const char *list, const char *item);
/* What follows `prefix` in the first item that starts with it, in any letter case; or "". */
const char *list_after(const char *list, const char *prefix);

/* Goes through an --array such as "1-9:2,15%4" or "[0-3]". Start with only `list` set. */
struct array_tasks {
    const char *list;
    long task, last, step;
    bool is_malformed; /* which ends it */
};

bool array_tasks_next(struct array_tasks *tasks);

/* Slurm hands "gpu:1" back as "gres:gpu:1", or from 23.11 as "gres/gpu:1". */
char *gres_without_prefix(char *item);

struct gpu_count {
    char type[NAME_BYTES]; /* empty when untyped */
    int count;
};

/* The GPUs in "gpu:a100:2(S:0,1),nvme:1", "gres:gpu", "gres/gpu:a100=2" and the like.
 * Returns how many entries it filled. */
int gres_gpus(const char *list, struct gpu_count *gpus, int most);

/* One amount in "cpu=8,mem=2G,gres/gpu:a100=1", memory in bytes. Negative when it is absent. */
double tres_amount(const char *list, const char *name);

struct slurm_id {
    char text[64];
};

/* What names this process's job, and no other, to squeue, scontrol and sacct. */
struct slurm_id slurm_own_job(void);

#endif
