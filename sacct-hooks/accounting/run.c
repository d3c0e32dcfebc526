#include "accounting/run.h"
#include "base/arrays.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* munge refuses a node whose clock is further off than this. */
static const double CLOCK_SKEW = 300;

void run_clear(struct job_run *run)
{
    *run = (struct job_run){.cancelled_by = -1, .number = 1, .count = 1};
    run->id = run->cluster = run->user = run->group = run->account = run->partition = "";
    run->state = run->reason = run->name = run->comment = run->admin_comment = "";
    run->node_list = run->work_dir = run->submit_line = run->qos = run->resources = "";
    run->start = run->end = run->elapsed = run->time_limit = run->exit_code = run->signal = NAN;
    run->submitted = run->nodes = run->cpus = run->cpus_asked = run->gpus = run->mem = NAN;
    struct step_usage *steps = &run->steps;
    steps->cpu_seconds = steps->polled_cpu_seconds = steps->shortest_seconds = NAN;
    steps->mem = steps->tasks = steps->largest_task = steps->mem_together = steps->node_mem = NAN;
    steps->node_mem_asked = steps->busy_gpus = steps->gpu_mem = steps->killed_step_limit = NAN;
    steps->killed_step = "";
    record_clear(&run->record);
    run->cpu_seconds = run->mem_peak = (struct figure){NAN, ""};
    run->gpu_utilization = run->gpu_mem_peak = (struct figure){NAN, ""};
}

struct job_run *runs_add(struct runs *runs)
{
    struct job_run *items = array_with_room(runs->items, runs->count, sizeof *items);
    if (!items)
        return NULL;
    runs->items = items;
    run_clear(&runs->items[runs->count]);
    return &runs->items[runs->count++];
}

void runs_free(struct runs *runs)
{
    for (size_t i = 0; i < runs->count; i++) {
        json_decref(runs->items[i].report);
        json_decref(runs->items[i].jobstats);
    }
    free(runs->items);
    *runs = (struct runs){0};
}

int compare_ids(const struct job_run *a, const struct job_run *b)
{
    if (a->leader != b->leader)
        return a->leader < b->leader ? -1 : 1;
    return a->part != b->part ? (a->part < b->part ? -1 : 1) : strcmp(a->id, b->id);
}

static int compare_jobs(const struct job_run *a, const struct job_run *b)
{
    int order = strcmp(a->cluster, b->cluster);
    return order ? order : compare_ids(a, b);
}

/* Slurm may lose the start of a run that is requeued within seconds. One that waits comes last. */
static double time_of(const struct job_run *run)
{
    return fmin(fmin(run->start, run->end), INFINITY);
}

static int compare_runs(const void *left, const void *right)
{
    const struct job_run *a = left, *b = right;
    int order = compare_jobs(a, b);
    if (order)
        return order;
    double first = time_of(a), second = time_of(b);
    return first != second ? (first < second ? -1 : 1) : strcmp(a->state, b->state);
}

/* Job ids come round again, so an id alone does not make two runs one job's. */
static bool same_job(const struct job_run *a, const struct job_run *b)
{
    return !compare_jobs(a, b) && !strcmp(a->user, b->user) && !strcmp(a->name, b->name);
}

/* A requeued job keeps its comment, so a run that wrote no record shows the one before it. */
static void drop_inherited_record(struct job_run *run, double *last_started)
{
    if (!run->has_record)
        return;
    double started = run->record.started;
    run->has_record =
        !isnan(run->start) && started != *last_started && !(started < run->start - CLOCK_SKEW);
    *last_started = started;
    if (!run->has_record)
        record_clear(&run->record);
}

void runs_arrange(struct runs *runs)
{
    struct job_run *items = runs->items;
    if (runs->count)
        qsort(items, runs->count, sizeof *items, compare_runs);
    size_t kept = 0;
    double last_started = NAN;
    for (size_t i = 0; i < runs->count; i++) {
        if (kept && !compare_runs(&items[kept - 1], &items[i]))
            continue;
        if (kept != i)
            items[kept] = items[i];
        if (kept && same_job(&items[kept - 1], &items[kept]))
            items[kept].number = items[kept - 1].number + 1;
        else
            last_started = NAN;
        drop_inherited_record(&items[kept++], &last_started);
    }
    runs->count = kept;
    bool several = kept && strcmp(items[0].cluster, items[kept - 1].cluster);
    for (size_t i = kept; i-- > 0;) {
        items[i].count =
            i + 1 < kept && items[i + 1].number > 1 ? items[i + 1].count : items[i].number;
        items[i].names_cluster = several;
    }
}

void run_set_comment(struct job_run *run, char *comment)
{
    run->learn_mark = record_learn_mark(comment, NULL);
    if (record_read(&run->record, comment))
        run->has_record = true;
    else if (*run->learn_mark.text)
        comment[record_user_length(comment)] = '\0';
    run->comment = comment;
}

void run_adopt_report(struct job_run *run, json_t *report, char line[], size_t size)
{
    /* The record has the peak of the script's other measured commands too. */
    double peak = run_is_planned(run) ? NAN : run->record.mem_peak;
    run->report = report;
    if (record_write(line, size, report))
        run->has_record = record_read(&run->record, line);
    run->record.mem_peak = fmax(run->record.mem_peak, peak);
}

bool run_is_active(const struct job_run *run)
{
    return run->in_slurm && !isnan(run->start) && isnan(run->end);
}

bool run_is_all_matfit(const struct job_run *run)
{
    return run->has_record && !*run->record.partial &&
           run->record.seconds >= 0.9 * run->elapsed - 10;
}

bool run_is_planned(const struct job_run *run)
{
    return run->has_record && strcmp(run->record.job, "measure");
}

double run_cores(const struct job_run *run)
{
    const struct record *record = &run->record;
    double cores = run->cpus / record->threads;
    bool holds_plan = record->threads > 1 && cores >= record->cpus * fmax(record->nodes, 1);
    return run->in_slurm && run_is_all_matfit(run) && holds_plan ? cores : run->cpus;
}

long run_array(const struct job_run *run, long *task)
{
    bool is_array = run->in_slurm && strchr(run->id, '_');
    *task = is_array ? run->part : -1;
    return is_array ? run->leader : 0;
}

double time_limit_or_none(double seconds)
{
    return seconds < 365 * 86400 ? seconds : NAN;
}

void add_known(double *sum, double amount)
{
    if (!isnan(amount))
        *sum = fmax(*sum, 0) + amount;
}

int compare_waste(double first, double second)
{
    first = isnan(first) ? -1 : first;
    second = isnan(second) ? -1 : second;
    return (first < second) - (first > second);
}
