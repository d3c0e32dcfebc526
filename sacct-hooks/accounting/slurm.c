/* Asking Slurm: one call of each command, however many jobs there are. */
#include "accounting/policy.h"
#include "accounting/review.h"
#include "accounting/sacct.h"
#include "base/meter.h"
#include "base/program.h"
#include "base/sizes.h"
#include "base/slurm_text.h"
#include "base/status.h"
#include "fields.h"
#include "text/words.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const double SACCT_SECONDS = 3600, QUESTION_SECONDS = 30, DELAY_SECONDS = 60;
/* slurmdbd hears of a job some seconds after the controller. */
enum { CATCH_UP_TRIES = 20, CATCH_UP_MICROSECONDS = 500000, SSTAT_LIST_BYTES = 8192 };

static double patience(const struct review *review, double seconds)
{
    return review->deadline ? fmax(review->deadline - meter_now(), 0) : seconds;
}

static bool sums_peaks(const struct review *review)
{
    const char *argv[] = {"sacct", "--version", NULL};
    char *text = optional_answer(argv, patience(review, QUESTION_SECONDS));
    const char *version = text ? strrchr(text, ' ') : NULL;
    bool sums = version && strverscmp(version + 1, "24.11") >= 0;
    free(text);
    return sums;
}

int slurm_accounted_runs(struct review *review, const struct selection *selection)
{
    if (!review->knows_version)
        review->sums_peaks = sums_peaks(review);
    review->knows_version = true;
    const char *argv[32] = {"sacct",       "--noheader",   "--parsable",
                            "--noconvert", "--duplicates", selection->users ? NULL : "--allusers"};
    struct period window = selection->window;
    struct word since = word_date(window.since), until = word_date(window.until);
    const char *const options[][2] = {{"--delimiter", fields_separator()},
                                      {"--format", SACCT_FORMAT},
                                      {"--jobs", selection->jobs},
                                      {"--starttime", isfinite(window.since) ? since.text : NULL},
                                      {"--endtime", isfinite(window.since) ? until.text : NULL},
                                      {"--user", selection->users},
                                      {"--accounts", selection->accounts},
                                      {"--partition", selection->partitions},
                                      {"--name", selection->names},
                                      {"--clusters", selection->clusters}};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        arguments_add(argv, options[i][0], options[i][1]);
    setenv("SLURM_TIME_FORMAT", "%s", 1);
    struct program_output output;
    int status = program_run(&output, argv, patience(review, SACCT_SECONDS));
    if (status && review->deadline && meter_now() >= review->deadline) {
        failure_clear();
        failure_record(0, "slurmdbd did not answer in time");
    }
    if (!review_keep(review, output.text) || status)
        return fail(STATUS_SYSTEM, "cannot hold the output of sacct");
    /* sacct exits with errno, which a failed query may have left at 0. */
    if (output.exit_code || (!output.length && strstr(output.errors, "error")))
        return fail(STATUS_SYSTEM, "sacct failed: %s", output.errors);
    return sacct_read(&review->runs, output.text, fields_separator(), review->sums_peaks);
}

static bool is_unfinished(const char *state)
{
    return !strcmp(state, "PENDING") || !strcmp(state, "RUNNING") || !strcmp(state, "SUSPENDED") ||
           !strcmp(state, "CONFIGURING");
}

/* The controller's rows by raw job id, as arrays of their fields' places in `text`. */
static json_t *index_queue(char *text)
{
    json_t *queue = json_object();
    char *rest = text, *row[QUEUE_FIELDS];
    while (text && fields_next(&rest, row, QUEUE_FIELDS, fields_separator())) {
        json_t *places = json_array();
        for (int i = 0; i < QUEUE_FIELDS; i++)
            json_array_append_new(places, json_integer(row[i] - text));
        json_object_set_new(queue, row[QUEUE_RAW_ID], places);
    }
    return queue;
}

/* Gives unfinished runs their live comment. False when slurmdbd is behind the controller. */
static bool add_queue(struct review *review, const char *jobs, const char *cluster)
{
    char *text;
    int status = fields_of_queue(&text, jobs, cluster);
    failure_clear(); /* the controller only adds to what sacct says */
    json_t *queue = index_queue(review_keep(review, text) && !status ? text : NULL);
    bool agrees = review->runs.count || !json_object_size(queue);
    for (size_t i = 0; i < review->runs.count; i++) {
        struct job_run *run = &review->runs.items[i];
        char id[24], *row[QUEUE_FIELDS];
        json_t *places = NULL;
        if (isnan(run->end) && (!cluster || !strcmp(cluster, run->cluster)) &&
            snprintf(id, sizeof id, "%ld", run->raw_id))
            places = json_object_get(queue, id);
        if (!places)
            continue;
        for (int field = 0; field < QUEUE_FIELDS; field++)
            row[field] = text + json_integer_value(json_array_get(places, field));
        agrees &= is_unfinished(row[QUEUE_STATE]) &&
                  !strcmp(row[QUEUE_STATE], "PENDING") == !strcmp(run->state, "PENDING");
        run->reason = strcmp(row[QUEUE_REASON], "None") ? row[QUEUE_REASON] : "";
        if (strcmp(row[QUEUE_COMMENT], "(null)"))
            run_set_comment(run, row[QUEUE_COMMENT]);
    }
    json_decref(queue);
    return agrees;
}

void slurm_add_running_steps(struct runs *runs, bool only_with_gpus, double seconds)
{
    char list[SSTAT_LIST_BYTES] = "";
    size_t length = 0;
    for (size_t i = 0; i < runs->count && length < sizeof list - 32; i++)
        if (run_is_active(&runs->items[i]) && (!only_with_gpus || runs->items[i].gpus > 0))
            length += (size_t)sprintf(list + length, ",%ld", runs->items[i].raw_id);
    const char *argv[] = {"sstat",    "--allsteps", "--noheader", "--parsable", "--noconvert",
                          "--format", SSTAT_FORMAT, "--jobs",     list + 1,     NULL};
    char *text = length ? optional_answer(argv, seconds) : NULL;
    if (text)
        sstat_read(runs, text);
    free(text);
}

/* Each cluster numbers its own jobs. */
static bool add_queues(struct review *review, const char *jobs, const char *clusters)
{
    const struct runs *runs = &review->runs;
    if (jobs && !runs->count)
        return add_queue(review, jobs, clusters);
    json_t *asked = json_object();
    bool agrees = true;
    for (const struct job_run *run = runs->items; run != runs_end(runs); run++)
        if (isnan(run->end) && !json_object_get(asked, clusters ? run->cluster : "")) {
            json_object_set_new_nocheck(asked, clusters ? run->cluster : "", json_null());
            agrees &= add_queue(review, jobs, clusters ? run->cluster : NULL);
        }
    json_decref(asked);
    return agrees;
}

/* sacct says nothing of a name that is no cluster's. */
static int check_clusters(const char *list)
{
    const char *argv[] = {"sacctmgr",       "-nP", "show", "cluster", "withdeleted",
                          "format=cluster", NULL};
    char name[NAME_BYTES], *known = list ? optional_answer(argv, QUESTION_SECONDS) : NULL;
    for (char *end = known; end && (end = strchr(end, '\n'));)
        *end = end[1] ? ',' : '\0';
    int status = STATUS_OK;
    while (!status && known && *known && list_next(&list, name, sizeof name))
        if (!list_has("all,-1", name) && !list_has(known, name))
            status = fail(STATUS_INPUT, "--clusters: no cluster '%s'; there are %s", name, known);
    free(known);
    return status;
}

/* A killed job's steps report their use after the job itself has ended, and a short job's end can
 * overtake its start, which leaves it without one, or named "allocation", for a while. */
static bool awaits_details(const struct runs *runs)
{
    for (const struct job_run *run = runs->items; run != runs_end(runs); run++) {
        bool lacks_steps = run->steps.some_unfinished && strcmp(run->state, "NODE_FAIL");
        bool lacks_start = (!strcmp(run->name, "allocation") && !*run->submit_line) ||
                           (isnan(run->start) &&
                            (!strcmp(run->state, "COMPLETED") || !strcmp(run->state, "FAILED")));
        if ((lacks_steps || lacks_start) && fabs((double)time(NULL) - run->end) < DELAY_SECONDS)
            return true;
    }
    return false;
}

int slurm_find_runs(struct review *review, const struct selection *selection)
{
    const char *jobs = review->is_survey ? NULL : selection->jobs;
    TRY(check_clusters(selection->clusters));
    policy_ask_slurm(selection->clusters, QUESTION_SECONDS);
    for (int tries = 1;; tries++) {
        TRY(slurm_accounted_runs(review, selection));
        bool agrees = add_queues(review, jobs, selection->clusters);
        if (!jobs || (agrees && !awaits_details(&review->runs)) || tries == CATCH_UP_TRIES)
            break;
        runs_free(&review->runs);
        usleep(CATCH_UP_MICROSECONDS);
    }
    runs_arrange(&review->runs);
    /* sstat has no --clusters. */
    if (!selection->clusters)
        slurm_add_running_steps(&review->runs, review->is_survey, QUESTION_SECONDS);
    return STATUS_OK;
}
