#include "accounting/sacct.h"

#include "accounting/overlap.h"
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
    COMMENT, ADMIN_COMMENT, NODE_LIST, WORK_DIR, SUBMIT_LINE, QOS, SUBMIT, FIELDS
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

static void read_job(struct job_run *run, char **row)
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
    run->time_limit = time_limit_or_none(60 * slurm_number(row[TIME_LIMIT]));
    /* One cancelled while it waited has the time of that as its start, in some versions. */
    run->start = *row[ALLOCATED] ? slurm_number(row[START]) : NAN;
    const char *resources = *row[ALLOCATED] ? row[ALLOCATED] : row[REQUESTED];
    run->nodes = positive(slurm_number(row[NODES]));
    run->cpus = positive(amount(resources, "cpu="));
    run->cpus_asked = positive(amount(row[REQUESTED], "cpu="));
    run->mem = positive(amount(resources, "mem="));
    run->gpus = gpu_count(resources);
    run->resources = resources;
    run->node_list = row[NODE_LIST];
    run->work_dir = row[WORK_DIR];
    run->submit_line = row[SUBMIT_LINE];
    run->qos = row[QOS];
    run->submitted = slurm_number(row[SUBMIT]);
}

struct step {
    double tasks, nodes, cpu_seconds;
    const char *usage_max, *usage_total;
    bool sums_peaks;
};

/* Zeros are what Slurm has where it took no sample. Returns what the step held. */
static struct holding add_step(struct step_usage *usage, const struct step *step)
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
    double polled = isnan(largest) ? NAN : slurm_seconds(list_after(step->usage_total, "cpu="));
    add_known(&usage->cpu_seconds, positive(step->cpu_seconds));
    add_known(&usage->polled_cpu_seconds, fmax(positive(step->cpu_seconds), polled));
    double gpu_mem = positive(amount(step->usage_total, "gres/gpumem="));
    double busy = amount(step->usage_total, "gres/gpuutil=") / 100;
    usage->lists_gpu_use |= !isnan(busy);
    struct holding holding = {{mem, fmin(mem, largest * ceil(tasks / nodes)),
                               isnan(gpu_mem) ? positive(busy) : busy, gpu_mem, NAN}};
    holding_raise(usage, holding);
    return holding;
}

static void read_step(struct job_run *run, char **row, bool sums_peaks, struct overlap *overlap)
{
    struct step step = {
        slurm_number(row[TASKS]), slurm_number(row[NODES]), slurm_seconds(row[TOTAL_CPU]),
        row[USAGE_MAX],           row[USAGE_TOTAL],         sums_peaks};
    struct holding holding = add_step(&run->steps, &step);
    double mem = holding.of[HOLDING_MEM];
    double limit = positive(amount(row[ALLOCATED], "mem="));
    if (limit / step.nodes < run->mem / run->nodes)
        holding.of[HOLDING_ASKED] = limit / step.nodes;
    overlap_add(overlap, slurm_number(row[START]), slurm_number(row[END]), holding);
    if (isdigit((unsigned char)strchr(row[RAW_ID], '.')[1])) {
        run->steps.count++;
        run->steps.some_failed |= !strcmp(row[STATE], "FAILED");
        run->steps.shortest_seconds = fmin(run->steps.shortest_seconds, slurm_number(row[ELAPSED]));
    }
    /* Until a step reports, slurmdbd gives it the state of its job, with no exit code or use. */
    run->steps.some_unfinished |=
        strcmp(row[STATE], "COMPLETED") && !*row[USAGE_TOTAL] && !strcmp(row[EXIT_CODE], "0:0");
    /* A Slurm that enforces memory by polling kills the step as if cancelled, and records no cause.
     */
    bool polled_kill =
        mem > limit && !strncmp(row[STATE], "CANCELLED", 9) && !strcmp(row[EXIT_CODE], "0:9");
    if (!*run->steps.killed_step && (polled_kill || !strcmp(row[STATE], "OUT_OF_MEMORY"))) {
        run->steps.killed_step = strchr(row[RAW_ID], '.') + 1;
        run->steps.killed_step_limit = limit;
    }
}

int sacct_read(struct runs *runs, char *text, const char *separator, bool sums_peaks)
{
    struct job_run *run = NULL;
    struct overlap overlap = {0};
    char *row[FIELDS];
    size_t rows = 0;
    for (; !overlap.failed && fields_next(&text, row, FIELDS, separator); rows++) {
        if (!strchr(row[RAW_ID], '.')) {
            overlap_settle(&overlap, run);
            /* One copy of the name spares the sort a look at each row. */
            if (run && !strcmp(run->cluster, row[CLUSTER]))
                row[CLUSTER] = (char *)run->cluster;
            if ((run = runs_add(runs)))
                read_job(run, row);
            overlap.failed = !run;
        } else if (run && run->raw_id == strtol(row[RAW_ID], NULL, 10)) {
            read_step(run, row, sums_peaks, &overlap);
        }
    }
    overlap_settle(&overlap, run);
    free(overlap.changes);
    if (overlap.failed)
        return fail_errno(STATUS_SYSTEM, "cannot hold %zu jobs", runs->count);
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
    /* Each job's steps come together, and all of them run now. */
    struct overlap overlap = {0};
    struct job_run *run = NULL;
    for (char *row[STEP_FIELDS]; fields_next(&text, row, STEP_FIELDS, "|");) {
        if (json_object_get(seen, row[STEP_ID]))
            continue;
        json_object_set_new_nocheck(seen, row[STEP_ID], json_null());
        long id = strtol(row[STEP_ID], NULL, 10);
        struct step step = {
            slurm_number(row[STEP_TASKS]), 1, NAN, row[STEP_MAX], row[STEP_TOTAL], true};
        if (run && run->raw_id != id) {
            overlap_settle(&overlap, run);
            run = NULL;
        }
        for (size_t i = 0; !run && i < runs->count; i++)
            if (runs->items[i].raw_id == id && run_is_active(&runs->items[i]))
                run = &runs->items[i];
        if (run)
            overlap_add(&overlap, 0, NAN, add_step(&run->steps, &step));
    }
    overlap_settle(&overlap, run);
    free(overlap.changes);
    json_decref(seen);
}
