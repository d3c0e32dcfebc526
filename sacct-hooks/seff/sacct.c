#include "seff/sacct.h"

#include "base/slurm_text.h"
#include "base/status.h"
#include "fields.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// clang-format off
enum field {
    JOB_ID, RAW_ID, CLUSTER, USER, GROUP, ACCOUNT, PARTITION, STATE, EXIT_CODE, START, END, ELAPSED,
    TIME_LIMIT, NODES, TASKS, ALLOCATED, REQUESTED, TOTAL_CPU, USAGE_MAX, USAGE_TOTAL, NAME,
    COMMENT, ADMIN_COMMENT, BRIEF_FIELDS,
    NODE_LIST = BRIEF_FIELDS, WORK_DIR, SUBMIT_LINE, FULL_FIELDS
};
// clang-format on

static double positive(double value)
{
    return value > 0 ? value : NAN;
}

/* In a list like "cpu=4,mem=2G". With --noconvert, a bare amount of memory is bytes. */
static double amount(const char *list, const char *key)
{
    return slurm_number(list_after(list, key));
}

/* A site may account for GPUs by type alone: gres/gpu:a100=2. */
static double gpu_count(const char *list)
{
    double count = amount(list, "gres/gpu=");
    if (!isnan(count))
        return count;
    count = 0;
    for (const char *typed = list; *(typed = list_after(typed, "gres/gpu:"));) {
        typed += strcspn(typed, "=,");
        count += *typed == '=' ? fmax(slurm_number(typed + 1), 0) : 0;
    }
    return count;
}

static void read_job(struct job_run *run, char **row, bool full)
{
    run->in_slurm = true;
    run->id = row[JOB_ID];
    char *rest;
    run->leader = strtol(run->id, &rest, 10);
    run->part = *rest && isdigit((unsigned char)rest[1]) ? strtol(rest + 1, NULL, 10) : -1;
    run->raw_id = strtol(row[RAW_ID], NULL, 10);
    run->cluster = row[CLUSTER];
    run->user = row[USER];
    run->group = row[GROUP];
    run->account = row[ACCOUNT];
    run->partition = row[PARTITION];
    run->name = row[NAME];
    run_set_comment(run, row[COMMENT]);
    run->admin_comment = row[ADMIN_COMMENT];
    run->state = row[STATE];
    char *by = strchr(row[STATE], ' ');
    if (by) {
        *by = '\0';
        run->cancelled_by = strncmp(by + 1, "by ", 3) ? -1 : strtol(by + 4, NULL, 10);
    }
    const char *signal = strchr(row[EXIT_CODE], ':');
    run->exit_code = slurm_number(row[EXIT_CODE]);
    run->signal = signal ? slurm_number(signal + 1) : NAN;
    run->end = slurm_number(row[END]);
    run->elapsed = slurm_number(row[ELAPSED]);
    run->time_limit = 60 * slurm_number(row[TIME_LIMIT]);
    /* One cancelled while it waited has the time of that as its start, in some versions. */
    run->start = *row[ALLOCATED] ? slurm_number(row[START]) : NAN;
    const char *resources = *row[ALLOCATED] ? row[ALLOCATED] : row[REQUESTED];
    run->nodes = positive(slurm_number(row[NODES]));
    run->cpus = positive(amount(resources, "cpu="));
    run->mem = positive(amount(resources, "mem="));
    run->gpus = gpu_count(resources);
    if (full) {
        run->node_list = row[NODE_LIST];
        run->work_dir = row[WORK_DIR];
        run->submit_line = row[SUBMIT_LINE];
    }
}

struct step {
    double tasks, nodes, cpu_seconds;
    const char *usage_max, *usage_total;
    bool sums_peaks;
};

/* Steps mostly follow one another, so their CPU times add up and their memory does not. Zeros are
 * what Slurm has where it took no sample. Returns the step's memory. */
static double add_step(struct step_usage *usage, const struct step *step)
{
    double tasks = fmax(step->tasks, 1), nodes = fmax(step->nodes, 1);
    double largest = positive(amount(step->usage_max, "mem="));
    double total = positive(amount(step->usage_total, "mem="));
    double mem = step->sums_peaks ? fmax(total, largest) : largest * tasks;
    if (mem > fmax(usage->mem, 0)) {
        usage->mem = mem;
        usage->tasks = tasks;
        usage->largest_task = largest;
    }
    usage->node_mem = fmax(usage->node_mem, fmin(mem, largest * ceil(tasks / nodes)));
    double polled = isnan(largest) ? NAN : slurm_seconds(list_after(step->usage_total, "cpu="));
    add_known(&usage->cpu_seconds, positive(step->cpu_seconds));
    add_known(&usage->polled_cpu_seconds, fmax(positive(step->cpu_seconds), polled));
    double gpu_mem = positive(amount(step->usage_total, "gres/gpumem="));
    double busy = amount(step->usage_total, "gres/gpuutil=") / 100;
    usage->gpu_mem = fmax(usage->gpu_mem, gpu_mem);
    usage->busy_gpus = fmax(usage->busy_gpus, isnan(gpu_mem) ? positive(busy) : busy);
    return mem;
}

static void read_step(struct job_run *run, char **row, bool sums_peaks)
{
    struct step step = {
        slurm_number(row[TASKS]), slurm_number(row[NODES]), slurm_seconds(row[TOTAL_CPU]),
        row[USAGE_MAX],           row[USAGE_TOTAL],         sums_peaks};
    double mem = add_step(&run->steps, &step);
    run->steps.some_unfinished |= !strcmp(row[STATE], "RUNNING");
    double limit = positive(amount(row[ALLOCATED], "mem="));
    /* A Slurm that enforces memory by polling kills the step as if cancelled, and records no cause.
     */
    bool polled_kill =
        mem > limit && !strncmp(row[STATE], "CANCELLED", 9) && !strcmp(row[EXIT_CODE], "0:9");
    if (!*run->steps.killed_step && (polled_kill || !strcmp(row[STATE], "OUT_OF_MEMORY"))) {
        run->steps.killed_step = strchr(row[RAW_ID], '.') + 1;
        run->steps.killed_step_limit = limit;
    }
}

int sacct_read(struct runs *runs, char *text, const struct sacct_dialect *dialect)
{
    struct job_run *run = NULL;
    char *row[FULL_FIELDS];
    size_t rows = 0;
    for (; fields_next(&text, row, dialect->full ? FULL_FIELDS : BRIEF_FIELDS, dialect->separator);
         rows++) {
        if (!strchr(row[RAW_ID], '.')) {
            if (!(run = runs_add(runs)))
                return fail_errno(STATUS_SYSTEM, "cannot hold %zu jobs", runs->count);
            read_job(run, row, dialect->full);
        } else if (run && run->raw_id == strtol(row[RAW_ID], NULL, 10)) {
            read_step(run, row, dialect->sums_peaks);
        }
    }
    if (*text)
        return fail(STATUS_SYSTEM, "row %zu from sacct does not have the fields asked for",
                    rows + 1);
    return STATUS_OK;
}

void sstat_read(struct runs *runs, char *text)
{
    enum { STEP_ID, STEP_TASKS, STEP_MAX, STEP_TOTAL, STEP_FIELDS };
    /* An array's id brings all its tasks, so a step may come twice. */
    json_t *seen = json_object();
    for (char *row[STEP_FIELDS]; fields_next(&text, row, STEP_FIELDS, "|");) {
        if (json_object_get(seen, row[STEP_ID]))
            continue;
        json_object_set_new_nocheck(seen, row[STEP_ID], json_null());
        long id = strtol(row[STEP_ID], NULL, 10);
        struct step step = {
            slurm_number(row[STEP_TASKS]), 1, NAN, row[STEP_MAX], row[STEP_TOTAL], true};
        for (size_t i = 0; i < runs->count; i++)
            if (runs->items[i].raw_id == id && run_is_active(&runs->items[i]))
                add_step(&runs->items[i].steps, &step);
    }
    json_decref(seen);
}
