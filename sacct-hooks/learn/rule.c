/* The request is the largest use so far, times a margin. That margin shrinks as runs add up, and
 * grows with how much they differ: runs that agree predict the next one well. */
#include "learn/rule.h"

#include "base/sizes.h"
#include "judge/enough.h"

#include <math.h>

/* After k runs it is least + few / k + varied x spread^power / (k + prior), where the spread is
 * 1 - smallest / largest. The gap above the largest of k samples shrinks as 1 / k. */
struct margin {
    double least, few, varied, power, prior;
};

/* Times have long tails, and the short runs of a batch are the first to end. A timeout also loses
 * a whole run, where spare time costs only a later start. */
static const struct margin MEMORY_MARGIN = {1.06, 0.5, 18, 1, 5},
                           TIME_MARGIN = {2, 1.5, 1500, 2, 30};
static const double AFTER_KILL = 1.5, TIME_SLACK_SECONDS = 300;
static const double POLLED_MARGIN = 1.25, CLOSE_POLL_SECONDS = 2, CLOSELY_POLLED_FLOOR = 512 * MIB;

/* A kill is explained once a run has completed that used as much as the killed one was allowed. */
static struct choice review_samples(const struct past_run *samples, size_t count, double ceiling)
{
    struct choice choice = {.value = ceiling, .least = INFINITY};
    double last_success = -INFINITY, least_that_held = INFINITY;
    for (const struct past_run *sample = samples; sample < samples + count; sample++) {
        if (sample->outcome == SAMPLE_DONE || sample->outcome == SAMPLE_UNSEEN) {
            last_success = fmax(last_success, sample->start);
            least_that_held = fmin(least_that_held, sample->limit);
        }
        if (sample->outcome != SAMPLE_DONE || isnan(sample->used))
            continue;
        choice.runs++;
        choice.measured += !sample->polls;
        choice.least = fmin(choice.least, sample->used);
        choice.most = fmax(choice.most, sample->used);
    }
    choice.reason = choice.runs < LEAST_RUNS ? CHOICE_THIN : CHOICE_LEARNT;
    for (const struct past_run *sample = samples; sample < samples + count; sample++) {
        bool is_unexplained = sample->outcome == SAMPLE_KILLED && sample->limit > choice.most;
        /* A program may also fail by itself when memory is short. */
        bool is_suspect = sample->outcome == SAMPLE_FAILED && sample->limit < ceiling &&
                          sample->limit < least_that_held;
        if (is_unexplained || is_suspect)
            choice.killed_at = fmax(choice.killed_at, sample->limit);
        if ((is_unexplained || is_suspect) && sample->end > last_success &&
            (choice.reason != CHOICE_SETBACK || sample->limit >= samples[choice.setback].limit)) {
            choice.reason = CHOICE_SETBACK;
            choice.setback = (size_t)(sample - samples);
        }
    }
    return choice;
}

static double with_margin(const struct choice *choice, double most, struct margin margin)
{
    double spread = choice->most > 0 ? 1 - choice->least / choice->most : 0;
    return most * (margin.least + margin.few / choice->runs +
                   margin.varied * pow(spread, margin.power) / (choice->runs + margin.prior));
}

/* Finer than the figures of advice, which a person has to type. */
static double round_finely(double bytes)
{
    double step = fmax(16 * MIB, exp2(floor(log2(bytes)) - 5));
    return ceil(bytes / step) * step;
}

struct choice rule_for_memory(const struct past_run *samples, size_t count, double ceiling)
{
    struct choice choice = review_samples(samples, count, ceiling);
    if (choice.reason != CHOICE_LEARNT)
        return choice;
    bool by_polls = choice.measured < LEAST_RUNS;
    double most = 0, polls = 0, poll_seconds = 0, sharers = INFINITY;
    for (const struct past_run *sample = samples; sample < samples + count; sample++) {
        most = fmax(most, sample->used * (by_polls && sample->polls ? POLLED_MARGIN : 1));
        polls += sample->outcome == SAMPLE_DONE ? sample->polls : 0;
        sharers = fmin(sharers, fmax(sample->sharers, 1));
        poll_seconds = fmax(poll_seconds, sample->poll_seconds);
    }
    double polled_floor = poll_seconds <= CLOSE_POLL_SECONDS ? CLOSELY_POLLED_FLOOR : POLLED_FLOOR;
    double least = (by_polls ? polled_floor : MEASURED_FLOOR) / sharers;
    if (by_polls && isfinite(ceiling))
        least = fmax(least, ceiling / deepest_cut(polls));
    double bytes = fmax(with_margin(&choice, most, MEMORY_MARGIN), AFTER_KILL * choice.killed_at);
    choice.value = fmin(round_finely(fmax(bytes, least)), ceiling);
    return choice;
}

struct choice rule_for_time(const struct past_run *samples, size_t count, double ceiling)
{
    struct choice choice = review_samples(samples, count, ceiling);
    if (choice.reason != CHOICE_LEARNT)
        return choice;
    double most = choice.killed_at;
    for (const struct past_run *sample = samples; sample < samples + count; sample++) {
        most = fmax(most, sample->used);
        if (isnan(sample->end) && sample->used > choice.most)
            choice.reason = CHOICE_OUTLASTED;
    }
    if (choice.reason != CHOICE_LEARNT)
        return choice;
    choice.value =
        fmin(round_seconds(with_margin(&choice, most, TIME_MARGIN) + TIME_SLACK_SECONDS), ceiling);
    return choice;
}
