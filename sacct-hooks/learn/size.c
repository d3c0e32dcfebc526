#include "learn/size.h"

#include "accounting/policy.h"
#include "base/sizes.h"
#include "base/slurm_text.h"
#include "base/status.h"
#include "base/submission.h"
#include "judge/enough.h"
#include "judge/judge.h"
#include "learn/history.h"
#include "text/escape.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const double DEFAULT_SECONDS = 1.5;
/* Tasks that differ by more than this say little of one that has never run. */
static const double ALIKE = 0.75;

/* Memory or time. */
struct quantity {
    const char *option, *kill, *most;
    struct word (*figure)(double), (*amount)(double);
    struct choice (*rule)(const struct past_run *, size_t, double);
    double (*after_kill)(const struct job_run *); /* in the option's terms once multiplied */
    double own;                                   /* NAN when the user set none */
    double least; /* that the site or the user's other options allow */
    struct past_run *samples;
};

static void tell(struct sentence sentence)
{
    fputs("matfit: ", stderr);
    put_plain(stderr, sentence.text);
    fputc('\n', stderr);
}

/* Without a figure of the user's, the most that a run has had, and more after a kill. */
static double implied_ceiling(const struct quantity *quantity, const struct runs *runs,
                              bool *was_killed)
{
    double ceiling = 0;
    for (size_t i = 0; i < runs->count; i++) {
        const struct past_run *sample = &quantity->samples[i];
        ceiling = fmax(ceiling, isnan(sample->limit) ? INFINITY : sample->limit);
        if (sample->outcome == SAMPLE_KILLED)
            ceiling = fmax(ceiling, quantity->after_kill(&runs->items[i]));
        *was_killed |= sample->outcome == SAMPLE_KILLED;
    }
    return ceiling;
}

static void say_evidence(struct sentence *why, const struct quantity *quantity,
                         struct choice choice)
{
    say(why, "%s %s %s", word_count(choice.runs, "earlier run").text, quantity->most,
        quantity->amount(choice.most).text);
    if (quantity->rule == rule_for_memory)
        say(why,
            choice.measured == choice.runs ? ", as measured"
            : choice.measured              ? ", %d as measured and the rest by Slurm's polls"
                                           : ", by Slurm's polls",
            choice.measured);
    if (choice.killed_at > 0)
        say(why, ", and one did not complete with %s", quantity->amount(choice.killed_at).text);
}

static void say_reason(struct sentence *why, const struct quantity *quantity,
                       const struct runs *runs, struct choice choice)
{
    const struct past_run *setback = &quantity->samples[choice.setback];
    int unseen = 0;
    for (size_t i = 0; i < runs->count; i++)
        unseen += quantity->samples[i].outcome == SAMPLE_UNSEEN;
    if (choice.reason == CHOICE_LEARNT) {
        say_evidence(why, quantity, choice);
    } else if (choice.reason == CHOICE_OUTLASTED) {
        say(why, "a run is still going after more than the %s of the longest so far",
            quantity->amount(choice.most).text);
    } else if (choice.reason == CHOICE_SETBACK) {
        say(why, "job %s %s at %s", runs->items[choice.setback].id,
            setback->outcome == SAMPLE_KILLED ? quantity->kill : "failed",
            quantity->amount(setback->limit).text);
        if (setback->limit >= quantity->own)
            say(why, ". Your --%s is the ceiling, so raise it", quantity->option);
    } else {
        say(why, "%d of the %d completed runs that it takes", choice.runs, LEAST_RUNS);
        if (unseen && quantity->rule == rule_for_memory)
            say(why,
                "; %d more were too short for Slurm's polls, which 'matfit measure' would mend",
                unseen);
    }
}

/* Returns whether the job gets less than it could be given after a kill. */
static bool size_one(const struct quantity *quantity, const struct runs *runs, bool has_new_tasks)
{
    bool was_killed = false, has_own = !isnan(quantity->own);
    double ceiling = has_own ? quantity->own : implied_ceiling(quantity, runs, &was_killed);
    struct choice choice = quantity->rule(quantity->samples, runs->count, ceiling);
    double value = fmin(fmax(choice.value, quantity->least), ceiling);
    struct sentence why = {""}, line = {""};
    say_reason(&why, quantity, runs, choice);
    /* Under the floor or a few minutes, tasks may differ as they like. */
    if (has_new_tasks && value < ceiling && choice.least < ALIKE * choice.most &&
        value < 4 * choice.most) {
        value = ceiling;
        say(&why, ", but they differ, and this array has other tasks");
    } else if (choice.reason == CHOICE_LEARNT && value > choice.value) {
        say(&why, "; the site or your other options allow no less");
    }
    bool changes = isfinite(value) && value > 0 && (value < ceiling || was_killed);
    if (changes) {
        printf("--%s=%s%c", quantity->option, quantity->figure(value).text, '\0');
        say(&line, "--%s=%s", quantity->option, quantity->figure(value).text);
        if (isfinite(quantity->own))
            say(&line, " instead of %s", quantity->figure(quantity->own).text);
    } else if (isfinite(quantity->own)) {
        say(&line, "--%s=%s as you set it", quantity->option, quantity->figure(quantity->own).text);
    } else {
        say(&line, "--%s left to the site", quantity->option);
    }
    say(&line, ": %s", why.text);
    tell(line);
    return changes || !has_own;
}

/* A job that is to be signalled ahead of its limit needs that much more. */
static double signal_lead(const struct submission *submission)
{
    const char *signal = submission_get(submission, "signal");
    const char *lead = signal ? strchr(signal, '@') : NULL;
    return !signal ? 0 : 60 + (lead ? strtod(lead + 1, NULL) : 60);
}

/* A run of the job as it is now submitted, as far as the site's limits go. */
static struct job_run as_submitted(const struct runs *runs, const struct submission *submission)
{
    struct job_run run = runs->items[runs->count - 1];
    const char *qos = submission_get(submission, "qos");
    run.qos = qos ? qos : run.qos;
    return run;
}

static bool size_memory(const struct history *history, const struct submission *submission,
                        struct past_run *samples)
{
    const struct runs *runs = &history->review.runs;
    struct job_run next = as_submitted(runs, submission);
    struct policy policy = policy_of(&next);
    bool per_cpu;
    double own = submission_mem(submission, &per_cpu);
    if (own == 0 || submission_get(submission, "mem-per-gpu") || policy.whole_nodes) {
        tell((struct sentence){"memory is left as it is, since it goes by whole nodes or by GPUs"});
        return false;
    }
    if (history->script->sizes_steps) {
        tell((struct sentence){"memory is left as it is, since the script's srun sets its own"});
        return false;
    }
    for (size_t i = 0; i < runs->count; i++)
        samples[i] = sample_of_memory(&runs->items[i], submission);
    double least = ceil(policy.least[RESOURCE_MEM] / mem_shares(&next, per_cpu) / MIB) * MIB;
    struct quantity memory = {per_cpu ? "mem-per-cpu" : "mem",
                              "was killed for memory",
                              "peaked at up to",
                              word_option_size,
                              word_size,
                              rule_for_memory,
                              mem_after_kill,
                              own,
                              least,
                              samples};
    return size_one(&memory, runs, history_lacks_a_task(history, submission));
}

static bool size_time(const struct history *history, const struct submission *submission,
                      struct past_run *samples)
{
    const struct runs *runs = &history->review.runs;
    const char *shortest = submission_get(submission, "time-min");
    double longest = 0;
    for (size_t i = 0; i < runs->count; i++) {
        samples[i] = sample_of_time(&runs->items[i]);
        longest = fmax(longest, samples[i].used);
    }
    double least = fmax(round_seconds(2 * longest + signal_lead(submission)),
                        shortest ? slurm_seconds(shortest) : 0);
    struct quantity time = {"time",
                            "ran out of time",
                            "took up to",
                            word_clock,
                            word_time,
                            rule_for_time,
                            time_after_timeout,
                            submission_seconds(submission),
                            least,
                            samples};
    return size_one(&time, runs, history_lacks_a_task(history, submission));
}

static int size_both(const struct history *history, const struct submission *submission,
                     bool *may_grow)
{
    const struct runs *runs = &history->review.runs;
    if (!runs->count) {
        struct sentence line = {"no earlier run of this script, so the request stays as it is"};
        if (history->others)
            say(&line, "; %s of that name differed in script, arguments, options or files",
                word_count(history->others, "run").text);
        tell(line);
        return STATUS_OK;
    }
    struct past_run *samples = calloc(runs->count, sizeof *samples);
    if (!samples)
        return fail_errno(STATUS_SYSTEM, "cannot hold %zu runs", runs->count);
    *may_grow = size_memory(history, submission, samples);
    *may_grow |= size_time(history, submission, samples);
    free(samples);
    return STATUS_OK;
}

/* Returns whether there was room. */
static bool print_comment(const struct submission *submission, struct learn_mark mark)
{
    const char *own = submission_get(submission, "comment");
    int length = own ? (int)record_user_length(own) : 0;
    bool fits = length + strlen(mark.text) + 2 < COMMENT_LIMIT;
    if (fits)
        printf("--comment=%.*s%s%s%c", length, own ? own : "", length ? " " : "", mark.text, '\0');
    return fits;
}

int learn_size(const struct submission *submission, bool retry)
{
    if (getenv(SUBMISSION_SPEC))
        return fail(STATUS_INPUT, "--matfit has sized this job");
    struct script script;
    TRY(script_read(&script, submission));
    unsigned nonce = 0;
    if (retry && getentropy(&nonce, sizeof nonce))
        nonce = (unsigned)getpid();
    struct learn_mark mark = history_mark(&script, retry ? nonce | 1 : 0);
    bool is_marked = print_comment(submission, mark), per_cpu;
    bool may_grow =
        isnan(submission_mem(submission, &per_cpu)) || isnan(submission_seconds(submission));
    const char *patience = getenv("MATFIT_LEARN_SECONDS");
    struct history history;
    int status = history_find(&history, submission, &script,
                              patience ? strtod(patience, NULL) : DEFAULT_SECONDS);
    if (!status)
        status = size_both(&history, submission, &may_grow);
    review_free(&history.review);
    if (retry && may_grow && is_marked)
        printf("%s%c", mark.text, '\0');
    return status;
}
