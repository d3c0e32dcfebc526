/* matfit's jobs bring the planner's advice in their record. Others get rules of thumb. */
#include "base/sizes.h"
#include "seff/judge.h"

#include <math.h>
#include <string.h>

/* Slurm's samples, 30 s apart by default, say too little of a shorter job. */
static const double LEAST_SECONDS = 120;
static const double LEAST_IDLE_BYTES = GIB, LOW_USE = 0.5, LOW_GPU_USE = 0.15, MEM_MARGIN = 1.25;

static struct sentence *next_item(struct advice *advice)
{
    struct sentence *item = &advice->items[advice->count++];
    item->text[0] = '\0';
    return item;
}

double mem_with_margin(double peak, double margin)
{
    double bytes = peak * margin, step = bytes > 4 * GIB     ? GIB
                                         : bytes > 256 * MIB ? 128 * MIB
                                                             : 16 * MIB;
    return ceil(bytes / step) * step;
}

/* sbatch takes no fractions. */
static struct word slurm_size(double bytes)
{
    struct word size;
    double mebibytes = ceil(bytes / MIB);
    bool whole = fmod(mebibytes, 1024) == 0;
    snprintf(size.text, sizeof size.text, "%.0f%c", whole ? mebibytes / 1024 : mebibytes,
             whole ? 'G' : 'M');
    return size;
}

static double per_cpu(const struct job_run *run, double node_bytes)
{
    return node_bytes * run->nodes / run->cpus;
}

static bool asked_per_cpu(const struct job_run *run)
{
    return strstr(run->submit_line, " --mem-per-cpu") && !isnan(per_cpu(run, 1));
}

static void say_mem_option(struct sentence *sentence, const struct job_run *run, double node_bytes)
{
    if (asked_per_cpu(run))
        say(sentence, "--mem-per-cpu=%s", slurm_size(per_cpu(run, node_bytes)).text);
    else
        say(sentence, "--mem=%s", slurm_size(node_bytes).text);
}

/* Accounting does not tell which of the two a script used, and sbatch refuses both together. */
static void say_other_form(struct sentence *sentence, const struct job_run *run, double node_bytes)
{
    bool is_known = asked_per_cpu(run) || strstr(run->submit_line, " --mem") || run->has_record;
    if (!is_known && !isnan(per_cpu(run, 1)))
        say(sentence, " (in a script that sets --mem-per-cpu, make that %s)",
            slurm_size(per_cpu(run, node_bytes)).text);
}

static void say_use_of(struct sentence *item, const struct job_run *run, enum resource resource)
{
    static const char *const UNITS[RESOURCES] = {"core", "GiB", "GPU"};
    const struct word wholes[RESOURCES] = {word_count(run->cpus, "core"), word_size(run->mem),
                                           word_count(run->gpus, "GPU")};
    say(item, "It used %s of %s", word_percent(run->efficiency[resource]).text,
        wholes[resource].text);
    if (run->idle_hours[resource] >= 0.01)
        say(item, ", leaving %s %s-hours idle", word_amount(run->idle_hours[resource]).text,
            UNITS[resource]);
    say(item, "; ");
}

static void say_planned(struct advice *advice, const struct job_run *run,
                        struct record_advice planned)
{
    const struct record *record = &run->record;
    struct sentence item = {""};
    if (!strcmp(planned.kind, "more_mem")) {
        double share = record->time[TIME_DISK] / record->seconds;
        if (share >= 0.1)
            say(&item, "Disk-bound for %s of the time; ", word_percent(fmin(share, 1)).text);
        else
            say(&item, "It works from disk for lack of memory; ");
        say_mem_option(&item, run, planned.value);
    } else if (!strcmp(planned.kind, "less_mem")) {
        say_use_of(&item, run, RESOURCE_MEM);
        say_mem_option(&item, run, planned.value);
    } else if (!strcmp(planned.kind, "more_cpus") || !strcmp(planned.kind, "fewer_cpus")) {
        say_use_of(&item, run, RESOURCE_CPU);
        say(&item, "--cpus-per-task=%.0f", planned.value);
    } else if (!strcmp(planned.kind, "fewer_gpus")) {
        say_use_of(&item, run, RESOURCE_GPU);
        say(&item, planned.value > 0 ? "--gres=gpu:%.0f" : "without a GPU it", planned.value);
    } else {
        return;
    }
    if (fabs(planned.seconds - planned.instead_of_seconds) <= 0.1 * planned.seconds + 1)
        say(&item, " would be as fast.");
    else
        say(&item, " would take about %s instead of %s.", word_time(planned.seconds).text,
            word_time(planned.instead_of_seconds).text);
    *next_item(advice) = item;
}

static double node_peak(const struct job_run *run)
{
    return fmax(run->steps.node_mem, run->mem_peak.value / run->nodes);
}

static void advise_by_rule(struct advice *advice, const struct job_run *run)
{
    double enough = mem_with_margin(node_peak(run), MEM_MARGIN);
    if (run->efficiency[RESOURCE_MEM] < LOW_USE &&
        run->mem / run->nodes - enough >= LEAST_IDLE_BYTES) {
        struct sentence *item = next_item(advice);
        say_use_of(item, run, RESOURCE_MEM);
        say_mem_option(item, run, enough);
        say(item, " would leave a quarter to spare");
        say_other_form(item, run, enough);
        say(item, ".");
    }
    double cores = ceil(run->efficiency[RESOURCE_CPU] * run->cpus * MEM_MARGIN);
    if (run->efficiency[RESOURCE_CPU] < LOW_USE && run->cpus > 2 && !(run->gpus > 0)) {
        struct sentence *item = next_item(advice);
        say_use_of(item, run, RESOURCE_CPU);
        say(item, "%s in all would cover its average load.",
            word_count(fmax(cores, 1), "core").text);
    }
    double gpus = ceil(run->efficiency[RESOURCE_GPU] * run->gpus * MEM_MARGIN);
    if (run->efficiency[RESOURCE_GPU] < (run->gpus > 1 ? LOW_USE : LOW_GPU_USE) && run->gpus > 0 &&
        (gpus < run->gpus || run->gpus == 1)) {
        struct sentence *item = next_item(advice);
        say_use_of(item, run, RESOURCE_GPU);
        if (gpus > 0 && run->gpus > 1)
            say(item, "%s would cover its average load.", word_count(gpus, "GPU").text);
        else
            say(item, "check that the program uses the GPU, or ask for none.");
    }
}

static double mem_after_kill(const struct job_run *run)
{
    return mem_with_margin(fmax(node_peak(run), run->mem / run->nodes), 1.5);
}

static double time_after_timeout(const struct job_run *run)
{
    double spent = isnan(run->time_limit) ? run->elapsed : run->time_limit;
    double projected =
        run->record.fraction >= 0.05 ? run->record.seconds / run->record.fraction : NAN;
    return 60 * ceil(fmax(2 * spent, 1.25 * projected) / 60);
}

static bool only_a_step_was_short(const struct job_run *run)
{
    return run->steps.killed_step_limit < run->mem / run->nodes;
}

struct sentence resubmit_option(const struct job_run *run)
{
    struct sentence option = {""};
    if (run->ending == ENDING_MEMORY && !only_a_step_was_short(run) && mem_after_kill(run) > 0)
        say_mem_option(&option, run, mem_after_kill(run));
    else if (run->ending == ENDING_NO_FIT && run->record.mem_min > 0)
        say_mem_option(&option, run, mem_with_margin(run->record.mem_min, 1));
    else if (!strcmp(run->state, "TIMEOUT") && time_after_timeout(run) > 0)
        say(&option, "--time=%s", word_clock(time_after_timeout(run)).text);
    return option;
}

static void advise_on_ending(struct advice *advice, const struct job_run *run)
{
    struct sentence option = resubmit_option(run);
    if (run->ending == ENDING_MEMORY && only_a_step_was_short(run))
        say(next_item(advice),
            "Step %s was held to %s of the job's %s; raise the --mem of its srun.",
            run->steps.killed_step, word_size(run->steps.killed_step_limit).text,
            word_size(run->mem).text);
    if (!option.text[0])
        return;
    struct sentence *item = next_item(advice);
    say(item, run->ending == ENDING_NO_FIT ? "It needs %s" : "Try %s", option.text);
    if (run->ending == ENDING_MEMORY) {
        say_other_form(item, run, mem_after_kill(run));
        say(item, "; what it needed in the end is unknown");
    }
    if (run->ending == ENDING_MEMORY && run->record.mem_peak <= run->record.mem_plan)
        say(item, ". matfit kept within its plan; give what else the script runs its own share "
                  "with resources.reserve");
    say(item, ".");
}

void advice_for(struct advice *advice, const struct job_run *run)
{
    advice->count = 0;
    advise_on_ending(advice, run);
    if (run->ending == ENDING_MEMORY || run->ending == ENDING_NO_FIT ||
        run->ending == ENDING_FAILED)
        return;
    struct record_advice planned[RECORD_ADVICE_MAX];
    bool covers_job = run_is_all_matfit(run);
    bool cut_short = run->has_record && strcmp(run->record.state, "done");
    for (int i = 0, count = record_advice(&run->record, planned); i < count; i++)
        /* The script's other commands may need what matfit left idle. */
        if (covers_job || cut_short || !strncmp(planned[i].kind, "more_", 5))
            say_planned(advice, run, planned[i]);
    if (!covers_job && run->ending == ENDING_COMPLETED && run->elapsed >= LEAST_SECONDS)
        advise_by_rule(advice, run);
}
