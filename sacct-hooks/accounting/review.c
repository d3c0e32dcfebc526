#include "accounting/review.h"

#include "accounting/policy.h"
#include "base/sizes.h"
#include "base/status.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { TRIAL_SEARCHES = 3, MOST_REPORTS = 64 };

void *review_keep(struct review *review, void *block)
{
    void **blocks =
        block ? reallocarray(review->blocks, review->block_count + 1, sizeof *blocks) : NULL;
    if (!blocks) {
        free(block);
        return NULL;
    }
    review->blocks = blocks;
    return blocks[review->block_count++] = block;
}

void review_free(struct review *review)
{
    runs_free(&review->runs);
    for (size_t i = 0; i < review->block_count; i++)
        free(review->blocks[i]);
    free(review->blocks);
}

/* 12, 12_3, 12+1, or several joined by commas. */
static bool names_jobs(const char *name)
{
    return isdigit((unsigned char)*name) && !name[strspn(name, "0123456789_+,")];
}

static bool was_found(const struct runs *runs, const char *id, size_t length)
{
    bool is_plain = strspn(id, "0123456789") >= length;
    for (size_t i = 0; i < runs->count; i++) {
        const char *found = runs->items[i].id;
        /* A task that still waits is listed in a range, as 12_[3-9]. */
        size_t array_length = strcspn(id, "_") + 1;
        if ((!strncmp(found, id, length) && !isdigit((unsigned char)found[length])) ||
            (is_plain && runs->items[i].raw_id == strtol(id, NULL, 10)) ||
            (array_length < length && !strncmp(found, id, array_length) &&
             found[array_length] == '['))
            return true;
    }
    return false;
}

static int check_all_found(const struct runs *runs, const char *jobs)
{
    for (size_t length; *(jobs += strspn(jobs, ",")); jobs += length)
        if (!was_found(runs, jobs, length = strcspn(jobs, ",")))
            return fail(STATUS_INPUT,
                        "job %.*s not found; it may be another cluster's, or hidden "
                        "from you by PrivateData",
                        (int)length, jobs);
    return STATUS_OK;
}

static char *join_job_ids(struct review *review, char *const *names, int count)
{
    char *jobs = NULL;
    size_t length;
    FILE *list = open_memstream(&jobs, &length);
    for (int i = 0; list && i < count; i++)
        if (names_jobs(names[i]))
            fprintf(list, "%s%s", ftell(list) ? "," : "", names[i]);
    return list && !fclose(list) ? review_keep(review, jobs) : NULL;
}

static bool lacks_all_records(const struct runs *runs)
{
    bool any_ended = false;
    for (const struct job_run *run = runs->items; run != runs_end(runs); run++) {
        if (isnan(run->start) || run_is_active(run))
            continue;
        if (run->has_record || *run->comment)
            return false;
        any_ended = true;
    }
    return any_ended;
}

int review_named(struct review *review, char *const *names, int count,
                 const struct selection *among, bool opens_files)
{
    struct runs *runs = &review->runs;
    review->window = (struct period){-INFINITY, INFINITY};
    const char *jobs = join_job_ids(review, names, count);
    if (!jobs)
        return fail_errno(STATUS_SYSTEM, "cannot hold the job ids");
    struct selection selection = {
        .users = among->users, .jobs = jobs, .clusters = among->clusters, .window = review->window};
    int status = *jobs ? slurm_find_runs(review, &selection) : STATUS_OK;
    review->comments_unkept = lacks_all_records(runs) && !policy_keeps_comments(runs->items);
    for (int i = 0; i < count; i++)
        if (!names_jobs(names[i]) && reports_add(review, names[i]) && !status)
            status = STATUS_INPUT;
    /* A site may also refuse the Comment, which only a report without a record shows. */
    bool search = review->comments_unkept;
    for (size_t i = 0; i < runs->count; i++) {
        bool had_record = runs->items[i].has_record;
        if (opens_files && !runs->items[i].report && (i < MOST_REPORTS || search))
            reports_find(review, &runs->items[i], search || i < TRIAL_SEARCHES);
        search |= !had_record && runs->items[i].report;
        run_assess(&runs->items[i], review->window, true);
    }
    return status ? status : check_all_found(runs, jobs);
}

void review_keep_latest(struct review *review)
{
    struct runs *runs = &review->runs;
    struct job_run latest = {.submitted = -1, .user = ""};
    for (size_t i = 0; i < runs->count; i++)
        if (!(runs->items[i].submitted < latest.submitted))
            latest = runs->items[i];
    size_t kept = 0;
    for (size_t i = 0; i < runs->count; i++)
        if (!strcmp(runs->items[i].user, latest.user))
            runs->items[kept++] = runs->items[i];
        else
            json_decref(runs->items[i].jobstats);
    runs->count = kept;
}

static const char *const STATES[][2] = {
    {"BOOT_FAIL", "BF"}, {"CANCELLED", "CA"}, {"COMPLETED", "CD"},      {"DEADLINE", "DL"},
    {"FAILED", "F"},     {"NODE_FAIL", "NF"}, {"OUT_OF_MEMORY", "OOM"}, {"PENDING", "PD"},
    {"PREEMPTED", "PR"}, {"RUNNING", "R"},    {"REQUEUED", "RQ"},       {"RESIZING", "RS"},
    {"REVOKED", "RV"},   {"SUSPENDED", "S"},  {"TIMEOUT", "TO"}};

/* The state's bit in a set of them, or 0. */
static unsigned state_bit(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(STATES); i++)
        for (int form = 0; form < 2; form++)
            if (!strncasecmp(name, STATES[i][form], length) && !STATES[i][form][length])
                return 1U << i;
    return 0;
}

static int read_states(unsigned *states, const char *list)
{
    *states = 0;
    for (size_t length; list && *(list += strspn(list, ",")); list += length) {
        unsigned bit = state_bit(list, length = strcspn(list, ","));
        if (!bit)
            return fail(STATUS_INPUT,
                        "--state: no state '%.*s'; use sacct's, such as COMPLETED, "
                        "FAILED, TIMEOUT, OUT_OF_MEMORY, CANCELLED or RUNNING",
                        (int)length, list);
        *states |= bit;
    }
    return STATUS_OK;
}

/* sacct also gives the jobs that only waited in the window, and by --state those that were ever in
 * that state, so the last word is ours. */
static bool is_selected(const struct job_run *run, struct period window, unsigned states)
{
    unsigned own = state_bit(run->state, strlen(run->state));
    own |= run->ending == ENDING_MEMORY ? state_bit("OOM", 3) : 0;
    if (states && !(states & own))
        return false;
    return !(run->start >= window.until) && !(run->end <= window.since && run->start < run->end);
}

static int by_waste(const void *left, const void *right)
{
    const struct job_run *a = left, *b = right;
    int order = compare_waste(a->waste, b->waste);
    return order ? order : compare_ids(a, b);
}

/* Slurm writes zeros both for an idle GPU and where it cannot measure. Where it has measured
 * another job in the same partition, they are the first. */
static void trust_gpu_zeros(struct runs *runs)
{
    json_t *measured = json_object();
    for (size_t i = 0; i < runs->count; i++)
        if (runs->items[i].steps.gpu_mem > 0)
            json_object_set_new_nocheck(measured, runs->items[i].partition, json_null());
    for (struct job_run *run = runs->items; run != runs_end(runs); run++)
        if (run->steps.lists_gpu_use && run->steps.mem > 0 &&
            run->elapsed >= 2 * policy_of(run).poll_seconds &&
            json_object_get(measured, run->partition))
            run->steps.busy_gpus = fmax(run->steps.busy_gpus, 0);
    json_decref(measured);
}

int review_survey(struct review *review, const struct selection *selection)
{
    struct runs *runs = &review->runs;
    unsigned states;
    review->is_survey = true;
    review->window = selection->window;
    if (selection->jobs && !names_jobs(selection->jobs))
        return fail(STATUS_INPUT, "--jobs: '%s' is not a list of ids like 12,13_2",
                    selection->jobs);
    TRY(read_states(&states, selection->states));
    TRY(slurm_find_runs(review, selection));
    review->comments_unkept = lacks_all_records(runs) && !policy_keeps_comments(runs->items);
    trust_gpu_zeros(runs);
    size_t kept = 0;
    for (size_t i = 0; i < runs->count; i++) {
        run_assess(&runs->items[i], review->window, false);
        if (is_selected(&runs->items[i], review->window, states))
            runs->items[kept++] = runs->items[i];
    }
    if ((runs->count = kept))
        qsort(runs->items, runs->count, sizeof *runs->items, by_waste);
    return STATUS_OK;
}
