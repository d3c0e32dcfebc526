#include "learn/history.h"

#include "accounting/policy.h"
#include "accounting/submit_line.h"
#include "base/meter.h"
#include "base/program.h"
#include "base/sizes.h"
#include "base/slurm_text.h"
#include "base/status.h"
#include "fields.h"
#include "judge/enough.h"

#include <argz.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* A script that is run very often is judged by its last days, which sacct gives in time. Others get
 * the longest window that slurmdbd's MaxQueryTimeRange allows. */
static const double RECENT_DAYS = 2, LONGER_DAYS[] = {60, 27, 6};
enum { PLENTY_OF_RUNS = 500 };
static const double DATA_GROWTH = 1.1, DATA_SLACK = MIB;

struct learn_mark history_mark(const struct script *script, unsigned nonce)
{
    struct learn_mark mark;
    int length = snprintf(mark.text, sizeof mark.text, LEARN_MARK "%012llx.%.0f.%.0f",
                          (unsigned long long)script->digest >> 16, ceil(script->data_bytes / KIB),
                          ceil(script->largest_bytes / KIB));
    if (nonce)
        snprintf(mark.text + length, sizeof mark.text - length, ".%x", nonce);
    return mark;
}

struct identity {
    const struct script *script;
    struct learn_mark mark;
    char *line, folder[PATH_MAX];
};

static bool has_grown(double bytes, unsigned long long kib_before)
{
    return bytes > DATA_GROWTH * KIB * (double)kib_before + DATA_SLACK;
}

/* A run without a mark was submitted without the option, or the site keeps no comments. */
static bool is_same_job(const struct job_run *run, const struct identity *identity)
{
    const char *mark = run->learn_mark.text;
    size_t length = strcspn(identity->mark.text, ".") + 1;
    if (*mark) {
        char *rest = NULL;
        return !strncmp(mark, identity->mark.text, length) &&
               !has_grown(identity->script->data_bytes, strtoull(mark + length, &rest, 10)) &&
               !has_grown(identity->script->largest_bytes, strtoull(rest + !!*rest, NULL, 10));
    }
    char *line = submit_line_essence(run->submit_line);
    bool is_same = line && identity->line && *line && !strcmp(line, identity->line) &&
                   !strcmp(run->work_dir, identity->folder) &&
                   identity->script->last_change <= run->submitted;
    free(line);
    return is_same;
}

/* Fails if the controller lists a failed job that slurmdbd, some seconds behind, lacks: the latest
 * kill matters most for sizing. */
static int check_caught_up(const struct review *review, const struct selection *selection)
{
    const char *argv[12] = {"squeue", "--me", "--all", "--noheader", "--states=F,TO,OOM", "-o%A"};
    arguments_add(argv, "--name", selection->names);
    arguments_add(argv, "--clusters", selection->clusters);
    char *text;
    int status = program_text(&text, argv, review->deadline - meter_now());
    for (char *rest = text, *line; !status && (line = strsep(&rest, "\n"));) {
        long id = strtol(line, NULL, 10);
        const struct job_run *last = NULL;
        for (size_t i = 0; id && i < review->runs.count; i++)
            last = review->runs.items[i].raw_id == id ? &review->runs.items[i] : last;
        if (id && (!last || isnan(last->end) || last->steps.some_unfinished))
            status = fail(STATUS_SYSTEM, "job %ld has just failed, and is not accounted yet", id);
    }
    free(text);
    return status;
}

static size_t count_same(const struct runs *runs, const struct identity *identity)
{
    size_t count = 0;
    for (const struct job_run *run = runs->items; run != runs_end(runs); run++)
        count += !strcmp(run->state, "COMPLETED") && is_same_job(run, identity);
    return count;
}

/* A failure leaves the runs as they were. */
static int ask_for_days(struct review *review, struct selection *selection, double days)
{
    struct runs before = review->runs;
    double now = (double)time(NULL);
    selection->window = (struct period){now - 86400 * days, now + 1};
    review->runs = (struct runs){0};
    int status = slurm_accounted_runs(review, selection);
    runs_free(status ? &review->runs : &before);
    if (status)
        review->runs = before;
    return status;
}

static int find_runs(struct history *history, struct selection *selection,
                     const struct identity *identity)
{
    struct runs *runs = &history->review.runs;
    TRY(ask_for_days(&history->review, selection, RECENT_DAYS));
    bool has_enough = count_same(runs, identity) >= PLENTY_OF_RUNS;
    for (size_t i = 0; !has_enough && i < COUNT_OF(LONGER_DAYS); i++) {
        int status = ask_for_days(&history->review, selection, LONGER_DAYS[i]);
        if (status && meter_now() >= history->review.deadline)
            return status;
        has_enough = !status;
        failure_clear();
    }
    runs_arrange(runs);
    TRY(check_caught_up(&history->review, selection));
    policy_ask_slurm(selection->clusters, history->review.deadline - meter_now());
    size_t kept = 0;
    for (size_t i = 0; i < runs->count; i++) {
        struct job_run *run = &runs->items[i];
        if (isnan(run->start))
            continue;
        if (!is_same_job(run, identity)) {
            history->others += !isnan(run->end);
            continue;
        }
        run_assess(run, selection->window, false);
        runs->items[kept++] = *run;
    }
    runs->count = kept;
    if (meter_now() > history->review.deadline)
        return fail(STATUS_SYSTEM, "Slurm was too slow to give the site's limits");
    return STATUS_OK;
}

int history_find(struct history *history, const struct submission *submission,
                 const struct script *script, double seconds)
{
    *history = (struct history){.review.deadline = meter_now() + seconds, .script = script};
    char user[16];
    snprintf(user, sizeof user, "%u", getuid());
    const char *name = submission_job_name(submission),
               *chosen = submission_get(submission, "chdir");
    /* sacct would take these characters for a list's. */
    struct selection selection = {.users = user,
                                  .names = strpbrk(name, ",'\"") ? NULL : name,
                                  .clusters = submission_get(submission, "clusters")};
    struct identity identity = {script, history_mark(script, 0), NULL, ""};
    char *line = NULL;
    size_t length;
    if (!argz_create(submission->words, &line, &length))
        argz_stringify(line, length, ' ');
    identity.line = line ? submit_line_essence(line) : NULL;
    free(line);
    if (!realpath(chosen ? chosen : ".", identity.folder))
        identity.folder[0] = '\0';
    int status = find_runs(history, &selection, &identity);
    free(identity.line);
    return status;
}

bool was_killed_for_memory(const struct job_run *run)
{
    return run->ending == ENDING_MEMORY ||
           (run->ending == ENDING_REQUEUED && *run->steps.killed_step);
}

bool was_killed_for_time(const struct job_run *run)
{
    return !strcmp(run->state, "TIMEOUT") ||
           (run->ending == ENDING_REQUEUED && run->signal == SIGTERM &&
            run->elapsed > run->time_limit - 60);
}

double mem_shares(const struct job_run *run, bool per_cpu)
{
    return per_cpu ? tres_amount(run->resources, "cpu") : run->nodes;
}

static struct past_run sample_of(const struct job_run *run, bool was_killed, double used,
                                 double limit)
{
    enum sample_outcome outcome = was_killed              ? SAMPLE_KILLED
                                  : run_did_its_work(run) ? SAMPLE_DONE
                                                          : SAMPLE_OTHER;
    return (struct past_run){outcome, used, limit, run->start, run->end, 0, 0, 0};
}

struct past_run sample_of_memory(const struct job_run *run, const struct submission *submission)
{
    bool per_cpu;
    submission_mem(submission, &per_cpu);
    double used = node_peak(run);
    /* Slurm may put the same tasks on fewer nodes next time, and add fewer CPUs for less memory. */
    double sharers = per_cpu && !cpus_were_forced(run) ? mem_shares(run, true) / run->nodes : 0;
    if (sharers > 0)
        used /= sharers;
    else if (!submission_get(submission, "nodes") && !submission_get(submission, "ntasks-per-node"))
        used = fmax(used, run->mem_peak.value);
    struct past_run sample =
        sample_of(run, was_killed_for_memory(run), used, run->mem / mem_shares(run, per_cpu));
    if (sample.outcome == SAMPLE_OTHER &&
        (run->ending == ENDING_FAILED || run->ending == ENDING_COMPLETED))
        sample.outcome = run->signal == SIGKILL ? SAMPLE_KILLED : SAMPLE_FAILED;
    sample.sharers = sharers;
    if (run->peak_is_exact)
        return sample;
    const char *frequency = submission_get(submission, "acctg-freq");
    sample.poll_seconds =
        policy_poll_seconds(frequency ? frequency : "", policy_of(run).poll_seconds);
    sample.polls = fmax(floor(run->elapsed / sample.poll_seconds), 1);
    /* One poll sees only how it started. */
    if (sample.outcome == SAMPLE_DONE && (sample.polls < 2 || isnan(run->steps.mem_together)))
        sample.outcome = SAMPLE_UNSEEN;
    return sample;
}

struct past_run sample_of_time(const struct job_run *run)
{
    struct past_run sample =
        sample_of(run, was_killed_for_time(run), run->elapsed, run->time_limit);
    /* A later run of a job may have gone on from a checkpoint. */
    if (sample.outcome == SAMPLE_DONE && run->number > 1)
        sample.outcome = SAMPLE_UNSEEN;
    return sample;
}

bool history_lacks_a_task(const struct history *history, const struct submission *submission)
{
    const struct runs *runs = &history->review.runs;
    struct array_tasks tasks = {.list = submission_get(submission, "array")};
    json_t *seen = json_object();
    char key[24];
    for (const struct job_run *run = runs->items; tasks.list && run != runs_end(runs); run++)
        if (run_did_its_work(run) && snprintf(key, sizeof key, "%ld", run->part))
            json_object_set_new(seen, key, json_null());
    bool lacks = false;
    while (!lacks && array_tasks_next(&tasks))
        lacks = snprintf(key, sizeof key, "%ld", tasks.task) && !json_object_get(seen, key);
    json_decref(seen);
    return lacks;
}
