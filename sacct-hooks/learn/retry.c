#include "learn/retry.h"

#include "base/paths.h"
#include "base/program.h"
#include "base/shell.h"
#include "base/sizes.h"
#include "base/slurm_text.h"
#include "base/status.h"
#include "base/submission.h"
#include "fields.h"
#include "judge/judge.h"
#include "learn/history.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_RETRIES = 3, MOST_WORDS = 24 };
enum { STEP_LAG_SECONDS = 10, MOST_LAG_SECONDS = 180 };
static const double COMMAND_SECONDS = 30;
/* The user's defaults for sbatch are not the waiting job's, but a new submission needs them. */
#define KEPT_PREFIX "MATFIT_KEPT_"

/* The rest are needed to reach Slurm. */
#define JOB_VARIABLES "SLURM_!(CONF|CONF_SERVER|CLUSTERS|JWT)"

struct watch {
    long job;
    int retries;               /* so far */
    unsigned long long digest; /* of the script as it was submitted */
};

/* Renames the variables that start with `from`. */
static void rename_variables(const char *from, const char *to)
{
    for (char **entry = environ; *entry;) {
        char name[256], renamed[sizeof name + 32];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(*entry, "="), *entry);
        const char *value = getenv(name);
        if (strncmp(name, from, strlen(from)) || !value) {
            entry++;
            continue;
        }
        snprintf(renamed, sizeof renamed, "%s%s", to, name + strlen(from));
        setenv(renamed, value, 1);
        unsetenv(name);
        entry = environ;
    }
}

static char *watcher_command(const struct submission *submission, struct watch watch)
{
    char program[PATH_MAX], *command = NULL;
    size_t length;
    FILE *line =
        path_installed(program, "bin/matfit-learn") ? NULL : open_memstream(&command, &length);
    if (!line)
        return NULL;
    fputs("--wrap=exec", line);
    shell_put_word(line, program);
    fprintf(line, " retry %ld.%d.%llx %d", watch.job, watch.retries, watch.digest,
            submission->script_at);
    for (int i = 0; i < submission->setting_count; i++)
        shell_put_word(line, submission->settings[i]);
    fputs(" --", line);
    for (int i = 0; i < submission->word_count; i++)
        shell_put_word(line, submission->words[i]);
    fclose(line);
    return command;
}

static int run_command(const char *const *argv)
{
    char *answer;
    int status = program_text(&answer, argv, COMMAND_SECONDS);
    free(answer);
    return status;
}

/* As a small job anywhere, or where the site refuses that, beside the job itself. */
static int submit_watcher(const struct submission *submission, struct watch watch)
{
    static const char *const ANYWHERE[] = {"--account", "--clusters", NULL};
    static const char *const BESIDE[] = {"--account", "--clusters",    "--partition",   "--qos",
                                         "--mem",     "--mem-per-cpu", "--reservation", NULL};
    char dependency[48], output[64], *command = watcher_command(submission, watch);
    if (!command)
        return fail_errno(STATUS_SYSTEM, "cannot describe the job");
    snprintf(dependency, sizeof dependency, "--dependency=afternotok:%ld", watch.job);
    snprintf(output, sizeof output, "--output=matfit-retry-%ld.out", watch.job);
    rename_variables("SBATCH_", KEPT_PREFIX);
    variables_unset(JOB_VARIABLES);
    int status = STATUS_SYSTEM;
    for (int beside = 0; status && beside < 2; beside++) {
        const char *argv[MOST_WORDS + 2] = {"sbatch",
                                            "--job-name=matfit-retry",
                                            dependency,
                                            "--kill-on-invalid-dep=yes",
                                            output,
                                            "--open-mode=append",
                                            "--time=10",
                                            command,
                                            beside ? NULL : "--mem=200M"};
        for (const char *const *option = beside ? BESIDE : ANYWHERE; *option; option++)
            arguments_add(argv, *option, submission_get(submission, *option + 2));
        failure_clear();
        status = run_command(argv);
    }
    free(command);
    return status;
}

/* 0 when there is none, as after --test-only or a refusal. */
static int find_marked_job(long *job, const struct submission *submission, const char *mark)
{
    enum { ARRAY_ID, COMMENT, FIELDS };
    char format[64], *text, *row[FIELDS];
    snprintf(format, sizeof format, "-o%%F%s%%k%s", fields_separator(), fields_separator());
    const char *argv[MOST_WORDS] = {"squeue",     "--me",         "--all",
                                    "--noheader", "--states=all", format};
    arguments_add(argv, "--clusters", submission_get(submission, "clusters"));
    variables_unset("SQUEUE_*");
    int status = program_text(&text, argv, COMMAND_SECONDS);
    if (!status)
        fields_drop_cluster_line(text);
    char *rest = text;
    *job = 0;
    while (!status && fields_next(&rest, row, FIELDS, fields_separator()))
        if (!strcmp(record_learn_mark(row[COMMENT], NULL).text, mark))
            *job = strtol(row[ARRAY_ID], NULL, 10);
    free(text);
    return status;
}

int retry_watch(const struct submission *submission, const char *mark)
{
    struct watch watch = {0};
    TRY(find_marked_job(&watch.job, submission, mark));
    watch.digest = strtoull(mark + strlen(LEARN_MARK), NULL, 16);
    return watch.job ? submit_watcher(submission, watch) : STATUS_OK;
}

/* What another try gets. A job that was killed once gets all that the user allowed, of both. */
struct raise {
    double mem, seconds; /* NAN to leave it */
    bool per_cpu;
};

static double if_above(double value, double had)
{
    return value > had && isfinite(value) ? value : NAN;
}

static bool find_raise(struct raise *raise, const struct job_run *run,
                       const struct submission *submission)
{
    bool for_memory = was_killed_for_memory(run), for_time = was_killed_for_time(run);
    double mem = submission_mem(submission, &raise->per_cpu);
    double seconds = submission_seconds(submission);
    if (isnan(mem) && for_memory && !submission_get(submission, "mem-per-gpu"))
        mem = mem_after_kill(run);
    if (!isfinite(seconds))
        seconds = for_time ? time_after_timeout(run) : NAN;
    raise->mem = if_above(mem, run->mem / mem_shares(run, raise->per_cpu));
    raise->seconds = if_above(seconds, run->time_limit);
    bool helps = (for_memory && raise->mem > 0) || (for_time && raise->seconds > 0);
    if (!helps && (for_memory || for_time))
        printf("Job %s had all the %s that it may have, and is not run again.\n", run->id,
               for_memory ? "memory" : "time");
    return helps;
}

/* `*is_held` is false when the controller has forgotten the job, may not requeue it, or will not
 * give it that much where it is: the site may have routed it by its short time. */
static int requeue(const struct job_run *run, struct raise raise, bool *is_held)
{
    char job[64], mem[64], time[64];
    snprintf(job, sizeof job, "JobId=%s", run->id);
    snprintf(mem, sizeof mem, "%s=%.0f", raise.per_cpu ? "MinMemoryCPU" : "MinMemoryNode",
             ceil(raise.mem / MIB));
    snprintf(time, sizeof time, "TimeLimit=%s", word_clock(raise.seconds).text);
    if (!(*is_held = !run_command((const char *[]){"scontrol", "requeuehold", run->id, NULL})))
        return STATUS_SYSTEM;
    const char *changes[] = {raise.mem > 0 ? mem : time,
                             raise.mem > 0 && raise.seconds > 0 ? time : NULL};
    const char *update[] = {"scontrol", "update", job, changes[0], changes[1], NULL};
    if (!(*is_held = !run_command(update))) {
        run_command((const char *[]){"scancel", run->id, NULL});
        return STATUS_SYSTEM;
    }
    TRY(run_command((const char *[]){"scontrol", "release", run->id, NULL}));
    printf("Job %s runs again, with %s %s\n", run->id, changes[0], changes[1] ? changes[1] : "");
    return STATUS_OK;
}

/* Later options win, so these go just before the script. */
static int submit_again(const struct submission *submission, struct watch *watch,
                        struct raise raise, const char *tasks)
{
    struct script script;
    TRY(script_read(&script, submission));
    if (script.digest >> 16 != watch->digest ||
        (submission->script_at == submission->word_count && !submission_get(submission, "wrap")))
        return fail(STATUS_INPUT, "job %ld cannot be requeued, and its script has changed since",
                    watch->job);
    struct sentence mem = {""}, time = {""}, comment = {""};
    const char *own = submission_get(submission, "comment");
    say(&mem, "--mem%s=%s", raise.per_cpu ? "-per-cpu" : "", word_option_size(raise.mem).text);
    say(&time, "--time=%s", word_clock(raise.seconds).text);
    say(&comment, "--comment=%.400s%s%s", own ? own : "", own ? " " : "",
        history_mark(&script, 0).text);
    const char *added[] = {"--parsable", comment.text, raise.mem > 0 ? mem.text : NULL,
                           raise.seconds > 0 ? time.text : NULL, *tasks ? tasks : NULL};
    const char *argv[submission->word_count + COUNT_OF(added) + 1], **next = argv;
    for (int i = 0; i <= submission->word_count; i++) {
        for (size_t j = 0; i == submission->script_at && j < COUNT_OF(added); j++)
            next += (*next = added[j]) != NULL;
        const char *word = i < submission->word_count ? submission->words[i] : NULL;
        bool waits =
            word && i < submission->script_at && (!strcmp(word, "--wait") || !strcmp(word, "-W"));
        next += (*next = i ? word : "sbatch") && !waits;
    }
    variables_unset(JOB_VARIABLES);
    rename_variables(KEPT_PREFIX, "SBATCH_");
    char *answer;
    setenv(LEARN_RETRYING, "1", 1);
    int status = program_text(&answer, argv, COMMAND_SECONDS);
    if (!status)
        printf("Job %ld cannot be requeued, and runs again as job %ld\n", watch->job,
               strtol(answer, NULL, 10));
    watch->job = status ? 0 : strtol(answer, NULL, 10);
    free(answer);
    return status;
}

static int run_again(const struct submission *submission, const struct runs *runs,
                     struct watch watch)
{
    struct raise forgotten = {NAN, NAN, false};
    char *tasks = NULL;
    size_t length;
    FILE *list = open_memstream(&tasks, &length);
    int status = list ? STATUS_OK : fail_errno(STATUS_SYSTEM, "cannot list the tasks");
    bool any_requeued = false;
    for (const struct job_run *run = runs->items; !status && run != runs_end(runs); run++) {
        struct raise raise;
        bool is_held;
        if (run->number < run->count || !find_raise(&raise, run, submission))
            continue;
        status = requeue(run, raise, &is_held);
        any_requeued |= is_held;
        if (is_held)
            continue;
        status = STATUS_OK;
        failure_clear();
        forgotten = (struct raise){fmax(forgotten.mem, raise.mem),
                                   fmax(forgotten.seconds, raise.seconds), raise.per_cpu};
        if (run->part >= 0)
            fprintf(list, "%s%ld", ftell(list) ? "," : "--array=", run->part);
    }
    if (list)
        fclose(list);
    bool per_cpu,
        may_grow = ++watch.retries < MOST_RETRIES &&
                   !isfinite(submission_mem(submission, &per_cpu) + submission_seconds(submission));
    if (!status && any_requeued && may_grow)
        status = submit_watcher(submission, watch);
    if (!status && (forgotten.mem > 0 || forgotten.seconds > 0) &&
        !(status = submit_again(submission, &watch, forgotten, tasks)) && may_grow)
        status = submit_watcher(submission, watch);
    free(tasks);
    return status;
}

/* Whoever cancelled a part of an array wants none of it. */
static bool was_cancelled(const struct runs *runs)
{
    for (const struct job_run *run = runs->items; run != runs_end(runs); run++)
        if (run->ending == ENDING_CANCELLED)
            return true;
    return false;
}

/* The job has ended, but slurmdbd may hear of that later, and of a killed step later still. */
static int review_ended(struct review *review, char *job, const struct selection *selection)
{
    for (int waited = 0, settled = 0;; waited++) {
        TRY(review_named(review, &job, 1, selection, false));
        bool ended = review->runs.items != runs_end(&review->runs), killed = false;
        for (const struct job_run *run = review->runs.items; run != runs_end(&review->runs);
             run++) {
            ended &= run->ending > ENDING_RUNNING;
            killed |= run->number == run->count &&
                      (was_killed_for_memory(run) || was_killed_for_time(run));
        }
        if ((ended && (killed || ++settled > STEP_LAG_SECONDS)) || waited == MOST_LAG_SECONDS)
            return STATUS_OK;
        review_free(review);
        *review = (struct review){0};
        sleep(1);
    }
}

int retry_now(const struct submission *submission, const char *state)
{
    struct watch watch;
    char *rest, job[24], user[16];
    watch.job = strtol(state, &rest, 10);
    watch.retries = *rest ? (int)strtol(rest + 1, &rest, 10) : MOST_RETRIES;
    watch.digest = *rest ? strtoull(rest + 1, NULL, 16) : 0;
    snprintf(job, sizeof job, "%ld", watch.job);
    snprintf(user, sizeof user, "%u", getuid());
    struct review review = {0};
    int status = review_ended(&review, job, &(struct selection){.users = user});
    if (!status && !was_cancelled(&review.runs))
        status = run_again(submission, &review.runs, watch);
    review_free(&review);
    return status;
}
