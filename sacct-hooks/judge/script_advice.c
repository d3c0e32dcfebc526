#include "judge/script_advice.h"

#include "accounting/policy.h"
#include "judge/enough.h"
#include "judge/judge.h"

#include <math.h>
#include <string.h>

/* Runs that give no figure may hold this much of the script's time, and it still gets one. */
static const double MOST_UNKNOWN = 0.1, LOW_USE = 0.5, LOW_GPU_USE = 0.15;
/* Kills in under this share of a script's runs do not hide what the others leave idle. */
static const double RARE_KILLS = 0.02;

static double amount_of(const struct job_run *run, enum resource resource)
{
    return resource == RESOURCE_CPU   ? run->cpus
           : resource == RESOURCE_GPU ? run->gpus
                                      : run->mem / run->nodes;
}

/* The last kill, unless a run with more has completed since. */
static const struct job_run *standing_kill(const struct total *script, enum ending ending,
                                           int *count)
{
    const struct job_run *last = NULL;
    *count = 0;
    for (const struct job_run *run = script->worst; run; run = run->next[BY_SCRIPT])
        if (run->ending == ending) {
            ++*count;
            last = !last || run->end > last->end ? run : last;
        }
    for (const struct job_run *run = script->worst; run; run = run->next[BY_SCRIPT])
        if (last && run->ending == ENDING_COMPLETED && run->start >= last->end &&
            (ending == ENDING_MEMORY ? run->mem > last->mem : run->time_limit > last->time_limit))
            return NULL;
    return last;
}

static struct script_advice advise_on_kills(const struct job_run *killed, int count)
{
    struct script_advice advice = {0};
    struct sentence option = resubmit_option(killed);
    say(&advice.text, "%d ran out of %s; ", count,
        killed->ending == ENDING_MEMORY ? "memory" : "time");
    say(&advice.text, option.text[0] ? "try %s" : "see job %s",
        option.text[0] ? option.text : killed->id);
    return advice;
}

/* What would have been enough for every run. One that did not complete needed at least its peak. */
static double enough_for_all(const struct total *script, enum resource resource)
{
    double enough = NAN, seconds = 0, unknown_seconds = 0, at_least = 0;
    for (const struct job_run *run = script->worst; run; run = run->next[BY_SCRIPT]) {
        if (run_did_its_work(run)) {
            double own = resource == RESOURCE_MEM   ? enough_mem(run, script->completed)
                         : resource == RESOURCE_CPU ? enough_cpus(run)
                                                    : enough_gpus(run);
            enough = fmax(enough, own);
            seconds += run->elapsed;
            unknown_seconds += isnan(own) ? run->elapsed : 0;
        }
        if (resource == RESOURCE_MEM && run->ending == ENDING_MEMORY)
            at_least = fmax(at_least, fmax(mem_after_kill(run), run->mem / run->nodes));
        else if (resource == RESOURCE_MEM)
            at_least = fmax(at_least, round_mem(1.25 * node_peak(run)));
    }
    return isnan(enough) || unknown_seconds > MOST_UNKNOWN * seconds ? NAN : fmax(enough, at_least);
}

static struct script_advice cut_to(const struct total *script, enum resource resource,
                                   double enough)
{
    struct script_advice cut = {0};
    for (const struct job_run *run = script->worst; run; run = run->next[BY_SCRIPT]) {
        double kept = fmin(enough / amount_of(run, resource), 1), hours[RESOURCES];
        struct policy policy = policy_of(run);
        memcpy(hours, run->hours, sizeof hours);
        hours[resource] *= kept;
        cut.freed[resource] += fmax(run->hours[resource] - hours[resource], 0);
        cut.freed_price +=
            policy_price(&policy, run, run->hours) - policy_price(&policy, run, hours);
    }
    return cut;
}

/* Memory that goes by CPUs would shrink with them, and the runs may take longer. */
static void say_what_fewer_cores_need(struct sentence *text, const struct total *script,
                                      double cpus)
{
    double mem = NAN, seconds = NAN;
    for (const struct job_run *run = script->worst; run; run = run->next[BY_SCRIPT]) {
        mem = fmax(mem, run->mem / run->nodes);
        if (run_did_its_work(run))
            seconds = fmax(seconds, safer_seconds(run, cpus));
    }
    if (mem > 0)
        say(text, ", with --mem=%s", word_option_size(mem).text);
    if (seconds > 0)
        say(text, "%s --time=%s", mem > 0 ? "" : ", with", word_clock(seconds).text);
    if (mem > 0 || seconds > 0)
        say(text, ",");
}

static struct script_advice advise_on(const struct total *script, enum resource resource)
{
    const struct job_run *run = script->worst;
    double enough = enough_for_all(script, resource);
    bool may_need_none = resource == RESOURCE_GPU && run->gpus > 0 && enough <= 1 &&
                         total_efficiency(script, resource) < LOW_GPU_USE &&
                         (enough == 0 || run->gpus == 1);
    if (!may_need_none && !is_worth_cutting(run, resource, enough))
        return (struct script_advice){0};
    struct script_advice advice = cut_to(script, resource, may_need_none ? 0 : enough);
    if (may_need_none)
        say(&advice.text, "check that it uses the GPU; running without");
    else if (resource == RESOURCE_MEM)
        say_mem_option(&advice.text, run, enough);
    else
        say(&advice.text, "%s", word_count(enough, RESOURCE_UNITS[resource]).text);
    if (resource == RESOURCE_CPU)
        say_what_fewer_cores_need(&advice.text, script, enough);
    else if (resource == RESOURCE_GPU && !may_need_none && isnan(gpu_mem_share(run)))
        say(&advice.text, ", if its GPU memory fits,");
    say(&advice.text, " would free %s %s-hours", word_amount(advice.freed[resource]).text,
        RESOURCE_UNITS[resource]);
    return advice;
}

static void advise_on_time(struct script_advice *advice, const struct total *script)
{
    double enough = NAN, longest = 0;
    for (const struct job_run *run = script->worst; run; run = run->next[BY_SCRIPT]) {
        longest = fmax(longest, run->elapsed);
        if (run_did_its_work(run))
            enough = fmax(enough, enough_seconds(run, run->cpus));
    }
    if (enough > 0 &&
        is_worth_shortening(script->worst, enough = fmax(enough, round_seconds(2 * longest))))
        say(&advice->text, "--time=%s would let it start sooner", word_clock(enough).text);
}

struct script_advice script_advice_for(const struct total *script)
{
    struct script_advice best = {0};
    const struct job_run *run = script->worst;
    int kills, timeouts;
    const struct job_run *killed = standing_kill(script, ENDING_MEMORY, &kills);
    const struct job_run *timed_out = standing_kill(script, ENDING_TIMEOUT, &timeouts);
    if (!killed)
        kills = timed_out ? timeouts : 0;
    for (int i = 0; i < RESOURCES && kills < RARE_KILLS * script->runs; i++) {
        struct script_advice advice = advise_on(script, i);
        /* On fewer cores, more would time out. */
        if (advice.text.text[0] && !(timed_out && i == RESOURCE_CPU) &&
            (!best.text.text[0] || advice.freed_price > best.freed_price))
            best = advice;
    }
    if (kills && !best.text.text[0])
        return advise_on_kills(killed ? killed : timed_out, kills);
    if (best.text.text[0] || !script->completed)
        return best;
    bool has_spare_mem = total_efficiency(script, RESOURCE_MEM) < LOW_USE;
    if (gets_whole_nodes(run) && has_spare_mem && total_efficiency(script, RESOURCE_CPU) < LOW_USE)
        say(&best.text, "it gets whole nodes; fill them, or run where they are shared");
    else if (has_spare_mem && !run->has_record && is_worth_measuring(run))
        say(&best.text, "run it under 'matfit measure' to learn its true peak");
    else
        advise_on_time(&best, script);
    return best;
}
