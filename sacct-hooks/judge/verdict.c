#include "judge/enough.h"
#include "judge/judge.h"

#include <math.h>
#include <pwd.h>
#include <string.h>

const char *const ENDING_NAMES[] = {
    [ENDING_PENDING] = "pending",      [ENDING_RUNNING] = "running",
    [ENDING_COMPLETED] = "completed",  [ENDING_REQUEUED] = "requeued",
    [ENDING_MEMORY] = "out_of_memory", [ENDING_TIMEOUT] = "timeout",
    [ENDING_CANCELLED] = "cancelled",  [ENDING_NODE_LOST] = "node_lost",
    [ENDING_PREEMPTED] = "preempted",  [ENDING_STOPPED] = "stopped",
    [ENDING_NO_FIT] = "does_not_fit",  [ENDING_FAILED] = "failed"};

const char *const TIME_PART_NAMES[TIME_PARTS] = {[TIME_PARSE] = "parsing",
                                                 [TIME_COMPUTE] = "computing",
                                                 [TIME_DISK] = "waiting for disk",
                                                 [TIME_COPY] = "waiting for copies",
                                                 [TIME_COMMUNICATION] = "communicating",
                                                 [TIME_OTHER] = "other"};

const char *const RESOURCE_UNITS[RESOURCES] = {"core", "GiB", "GPU"};

struct sentence use_of(const struct job_run *run, enum resource resource)
{
    const struct word wholes[RESOURCES] = {word_count(run_cores(run), "core"), word_size(run->mem),
                                           word_count(run->gpus, "GPU")};
    struct sentence use = {""};
    say(&use, "%s of %s", word_percent(run->efficiency[resource]).text, wholes[resource].text);
    return use;
}

static void say_use(struct sentence *verdict, const struct job_run *run)
{
    int known = 0, said = 0;
    for (int i = 0; i < RESOURCES; i++)
        known += !isnan(run->efficiency[i]);
    for (int i = 0; i < RESOURCES; i++)
        if (!isnan(run->efficiency[i])) {
            said++;
            const char *before = said == 1 ? ", using " : said == known ? " and " : ", ";
            say(verdict, "%s%s", before, use_of(run, i).text);
        }
    if (run->efficiency[RESOURCE_CPU] < 0.5 && cpus_were_forced(run))
        say(verdict, "; MaxMemPerCPU set the cores");
    if (!known)
        say(verdict, "; its use was not measured");
}

/* Names what took the most time while a mostly idle card waited. */
static void say_why_gpu_idled(struct sentence *verdict, const struct job_run *run)
{
    static const char *const CAUSES[TIME_PARTS] = {[TIME_PARSE] = "the cores to read the input",
                                                   [TIME_COMPUTE] = "arithmetic on the cores",
                                                   [TIME_DISK] = "the disk",
                                                   [TIME_COPY] = "copies",
                                                   [TIME_COMMUNICATION] = "other nodes",
                                                   [TIME_OTHER] = "the run to start and end"};
    const struct record *record = &run->record;
    if (!(record->gpus > 0 && record->gpu_utilization < 0.5))
        return;
    int cause = 0;
    double longest = 0;
    for (int part = 0; part < TIME_PARTS; part++) {
        double busy = part == TIME_COMPUTE ? record->gpu_utilization * record->seconds : 0;
        if (record->time[part] - busy > longest) {
            longest = record->time[part] - busy;
            cause = part;
        }
    }
    if (longest)
        say(verdict, ". The GPU waited %s for %s", word_time(longest).text, CAUSES[cause]);
    if (longest && cause == TIME_DISK && record->disk_read > 0)
        say(verdict, ", from which it read %s", word_size(record->disk_read).text);
}

static void say_completed(struct sentence *verdict, const struct job_run *run)
{
    static const char *const BOUNDS[TIME_PARTS] = {[TIME_PARSE] = "Parsing-bound",
                                                   [TIME_COMPUTE] = "Compute-bound",
                                                   [TIME_DISK] = "Disk-bound",
                                                   [TIME_COPY] = "Copy-bound",
                                                   [TIME_COMMUNICATION] = "Communication-bound"};
    const struct record *record = &run->record;
    int most = TIME_COMPUTE;
    for (int part = 0; part < TIME_PARTS; part++)
        most = record->time[part] > record->time[most] ? part : most;
    if (run_is_all_matfit(run) && BOUNDS[most] && record->time[most] > 0 && record->seconds > 0)
        say(verdict, "%s for %s of %s", BOUNDS[most],
            word_percent(fmin(record->time[most] / record->seconds, 1)).text,
            word_time(record->seconds).text);
    else
        say(verdict, "Completed in %s", word_time(run->elapsed).text);
}

static void say_memory_kill(struct sentence *verdict, const struct job_run *run, const char *after)
{
    const char *step = run->steps.killed_step;
    double limit = isnan(run->steps.killed_step_limit) ? run->mem : run->steps.killed_step_limit;
    if (*step && strcmp(step, "batch") && strcmp(step, "extern"))
        say(verdict, "Step %s was killed for memory", step);
    else
        say(verdict, "Killed for memory after %s", after);
    say(verdict, ": the limit was %s, and the last known peak %s", word_size(limit).text,
        word_size(run->mem_peak.value).text);
}

static void say_cancelled(struct sentence *verdict, const struct job_run *run, const char *after)
{
    struct passwd *user = run->cancelled_by >= 0 ? getpwuid((uid_t)run->cancelled_by) : NULL;
    say(verdict, "Cancelled");
    if (user)
        say(verdict, " by %s", user->pw_name);
    else if (run->cancelled_by >= 0)
        say(verdict, " by user %ld", run->cancelled_by);
    if (isnan(run->start))
        say(verdict, " before it started");
    else
        say(verdict, " after %s", after);
}

static void say_failed(struct sentence *verdict, const struct job_run *run, const char *after)
{
    double own = run_is_planned(run) ? run->record.exit_code : NAN;
    const char *cause = own == STATUS_SYSTEM    ? "a failure of the disk, GPU or MPI"
                        : own == STATUS_INPUT   ? "a bad spec or input"
                        : own == STATUS_NUMERIC ? "a singular or rank-deficient matrix"
                                                : NULL;
    if (cause)
        say(verdict, "matfit failed after %s on %s (exit code %.0f)", after, cause, own);
    else if (run->signal > 0 && run->signal < 128)
        say(verdict, "Ended by signal %.0f (%s) after %s", run->signal, strsignal((int)run->signal),
            after);
    else if (run->exit_code > 0)
        say(verdict, "Failed with exit code %.0f after %s", run->exit_code, after);
    else if (run->record.exit_code > 0)
        say(verdict, "The measured command failed with exit code %.0f after %s",
            run->record.exit_code, word_time(run->record.seconds).text);
    else
        say(verdict, "Ended as %s after %s", run->state, after);
}

struct sentence verdict_of(const struct job_run *run, bool with_use)
{
    struct sentence verdict = {""};
    struct word after = word_time(run->elapsed);
    switch (run->ending) {
    case ENDING_PENDING:
        say(&verdict, *run->reason ? "Waiting to start (%s)" : "Waiting to start%s", run->reason);
        break;
    case ENDING_RUNNING:
        say(&verdict, run->in_slurm ? "Running for %s" : "Still running, or killed, after %s",
            after.text);
        break;
    case ENDING_COMPLETED:
        say_completed(&verdict, run);
        break;
    case ENDING_REQUEUED:
        say(&verdict, "%s after %s", strcmp(run->state, "RESIZING") ? "Requeued" : "Resized",
            after.text);
        break;
    case ENDING_MEMORY:
        say_memory_kill(&verdict, run, after.text);
        break;
    case ENDING_TIMEOUT:
        if (strcmp(run->state, "DEADLINE"))
            say(&verdict, "Ran out of time: its limit was %s", word_time(run->time_limit).text);
        else
            say(&verdict, "Missed its deadline");
        break;
    case ENDING_CANCELLED:
        say_cancelled(&verdict, run, after.text);
        break;
    case ENDING_NODE_LOST:
        say(&verdict, "Lost its node (%s) after %s", run->node_list, after.text);
        break;
    case ENDING_PREEMPTED:
        say(&verdict, "Preempted by another job after %s", after.text);
        break;
    case ENDING_STOPPED:
        say(&verdict, "Stopped unfinished after %s; the same command goes on from its checkpoint",
            after.text);
        break;
    case ENDING_NO_FIT:
        say(&verdict, "Refused to run: it does not fit in %s", word_size(run->mem).text);
        if (!isnan(run->record.mem_min))
            say(&verdict, ", and needs at least %s", word_size(run->record.mem_min).text);
        break;
    case ENDING_FAILED:
        say_failed(&verdict, run, after.text);
        break;
    }
    if (with_use && run->ending >= ENDING_RUNNING && run->ending <= ENDING_REQUEUED)
        say_use(&verdict, run);
    if (run->ending == ENDING_COMPLETED)
        say_why_gpu_idled(&verdict, run);
    say(&verdict, ".");
    return verdict;
}

struct sentence progress_of(const struct job_run *run)
{
    const struct record *record = &run->record;
    struct sentence progress = {""};
    if (!run_is_planned(run) || !strcmp(record->state, "done"))
        return progress;
    if (*record->phase)
        say(&progress, "phase %s", record->phase);
    else
        say(&progress, "its start");
    if (record->chunk >= 0 && record->chunks > 0)
        say(&progress, ", chunk %.0f of %.0f", record->chunk, record->chunks);
    if (record->fraction >= 0)
        say(&progress, ", %s done", word_percent(record->fraction).text);
    say(&progress, ", with a peak of %s", word_size(record->mem_peak).text);
    if (!strcmp(record->state, "running"))
        say(&progress, ", as last recorded %s into the run", word_time(record->seconds).text);
    return progress;
}
