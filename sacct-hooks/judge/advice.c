/* matfit's jobs bring the planner's advice in their record. Others get the rules of enough.h. */
#include "accounting/policy.h"
#include "base/sizes.h"
#include "judge/enough.h"
#include "judge/judge.h"
#include "report_file.h"

#include <math.h>
#include <string.h>

static const double LOW_USE = 0.5, LOW_GPU_USE = 0.15, MEM_AFTER_KILL = 1.5;

static struct sentence *next_item(struct advice *advice)
{
    struct sentence *item = &advice->items[advice->count++];
    item->text[0] = '\0';
    return item;
}

/* CPUs that MaxMemPerCPU added would go with the memory, and may leave only one. */
static double per_cpu(const struct job_run *run, double node_bytes)
{
    return cpus_were_forced(run) ? node_bytes : node_bytes * run->nodes / run->cpus;
}

static bool asked_per_cpu(const struct job_run *run)
{
    return strstr(run->submit_line, " --mem-per-cpu") && !isnan(per_cpu(run, 1));
}

void say_mem_option(struct sentence *sentence, const struct job_run *run, double node_bytes)
{
    if (asked_per_cpu(run))
        say(sentence, "--mem-per-cpu=%s", word_option_size(per_cpu(run, node_bytes)).text);
    else
        say(sentence, "--mem=%s", word_option_size(node_bytes).text);
}

/* Accounting does not tell which of the two a script used, and sbatch refuses both together. */
static void say_other_form(struct sentence *sentence, const struct job_run *run, double node_bytes)
{
    bool is_known = strstr(run->submit_line, " --mem") || run_is_planned(run);
    if (!is_known && per_cpu(run, 1) < 1)
        say(sentence, " (in a script that sets --mem-per-cpu, make that %s)",
            word_option_size(per_cpu(run, node_bytes)).text);
}

static void say_use_of(struct sentence *item, const struct job_run *run, enum resource resource)
{
    say(item, "It used %s", use_of(run, resource).text);
    if (run->idle_hours[resource] >= 0.01)
        say(item, ", leaving %s %s-hours idle", word_amount(run->idle_hours[resource]).text,
            RESOURCE_UNITS[resource]);
    say(item, "; ");
}

/* The planner's figure within the site's limits, or NAN when that leaves nothing to change. */
static double allowed(const struct job_run *run, struct record_advice planned)
{
    struct policy policy = policy_of(run);
    double nodes = fmax(run->nodes, 1), mem = run->mem / nodes, value = planned.value;
    /* As -c counts them, which under --hint=nomultithread is not as Slurm allocates them. */
    double per_core = run->record.cpus_per_task / run->record.cpus;
    double cpus =
        (run_cores(run) < run->cpus && per_core >= 1 ? run_cores(run) * per_core : run->cpus) /
        nodes;
    if (!strcmp(planned.kind, "more_mem"))
        return value <= policy.most_mem && value != mem ? value : NAN;
    if (!strcmp(planned.kind, "more_cpus"))
        return value > cpus ? value : NAN;
    if (policy.whole_nodes)
        return NAN;
    if (!strcmp(planned.kind, "less_mem")) {
        value = fmax(value, policy.least[RESOURCE_MEM] / nodes);
        return value <= LOW_USE * mem ? value : NAN;
    }
    if (!strcmp(planned.kind, "fewer_cpus")) {
        value = fmax(value, ceil(policy.least[RESOURCE_CPU] / nodes));
        value = fmax(value, ceil(mem / policy.most_mem_per_cpu));
        return value < cpus && !cpus_were_forced(run) ? value : NAN;
    }
    bool may_drop = value * nodes >= policy.least[RESOURCE_GPU];
    return !strcmp(planned.kind, "fewer_gpus") && may_drop ? value : NAN;
}

static void say_planned(struct advice *advice, const struct job_run *run,
                        struct record_advice planned)
{
    const struct record *record = &run->record;
    double value = allowed(run, planned);
    if (isnan(value))
        return;
    struct sentence *item = next_item(advice);
    if (!strcmp(planned.kind, "more_mem")) {
        double share = record->time[TIME_DISK] / record->seconds;
        if (share >= 0.1)
            say(item, "Disk-bound for %s of the time; ", word_percent(fmin(share, 1)).text);
        else
            say(item, "It works from disk for lack of memory; ");
        say_mem_option(item, run, value);
    } else if (!strcmp(planned.kind, "less_mem")) {
        say_use_of(item, run, RESOURCE_MEM);
        say_mem_option(item, run, value);
        if (record->reserve > 0)
            say(item, ", with the reserve of %s in it,", word_size(record->reserve).text);
    } else if (!strcmp(planned.kind, "fewer_gpus")) {
        say_use_of(item, run, RESOURCE_GPU);
        say(item, value > 0 ? "--gres=gpu:%.0f" : "without a GPU it", value);
    } else {
        say_use_of(item, run, RESOURCE_CPU);
        say(item, "--cpus-per-task=%.0f", value);
    }
    if (fabs(planned.seconds - planned.instead_of_seconds) <= 0.1 * planned.seconds + 1)
        say(item, " would be as fast.");
    else
        say(item, " would take about %s instead of %s.", word_time(planned.seconds).text,
            word_time(planned.instead_of_seconds).text);
    if (!strcmp(planned.kind, "more_mem") && value < run->mem / run->nodes)
        say(item, " The job has that much, so raise matfit's own --mem or resources.mem.");
}

bool is_worth_cutting(const struct job_run *run, enum resource resource, double enough)
{
    if (policy_of(run).whole_nodes || !(run->efficiency[resource] < LOW_USE))
        return false;
    double mem = run->mem / run->nodes;
    if (resource == RESOURCE_MEM)
        return mem - enough >= fmax(256 * MIB, mem / 4);
    if (resource == RESOURCE_CPU)
        return enough < run->cpus && run->cpus > 2 && !(run->gpus > 0) && !gets_whole_nodes(run);
    return enough < run->gpus;
}

bool is_worth_measuring(const struct job_run *run)
{
    double least = fmax(GIB, policy_of(run).least[RESOURCE_MEM] / run->nodes);
    return is_worth_cutting(run, RESOURCE_MEM, least);
}

/* A limit that matfit derived is not the user's to change. */
bool is_worth_shortening(const struct job_run *run, double enough)
{
    bool derived = *run->record.user_set && !strstr(run->record.user_set, "time");
    return !derived && run->time_limit >= fmax(2 * enough, enough + 1800);
}

static void advise_on_mem(struct advice *advice, const struct job_run *run)
{
    double enough = enough_mem(run, 1);
    bool cuts = is_worth_cutting(run, RESOURCE_MEM, enough);
    bool could_cut =
        !run->has_record && run->idle_hours[RESOURCE_MEM] >= 0.01 && is_worth_measuring(run);
    if (!cuts && !could_cut)
        return;
    struct sentence *item = next_item(advice);
    say_use_of(item, run, RESOURCE_MEM);
    if (cuts) {
        say_mem_option(item, run, enough);
        say(item, " would leave room to spare");
        say_other_form(item, run, enough);
        say(item, "%s. ",
            cpus_were_forced(run) ? ", and free the cores that MaxMemPerCPU added" : "");
    }
    if (!run->peak_is_exact)
        say(item, "%s polls can miss a spike: 'matfit measure -- COMMAND' finds the true peak%s. ",
            cuts ? "Slurm's" : "but Slurm's", cuts ? ", which may allow less" : "");
    item->text[strlen(item->text) - 1] = '\0';
}

/* Returns the CPUs that the job would then have. */
static double advise_on_cpus(struct advice *advice, const struct job_run *run)
{
    double cpus = enough_cpus(run);
    if (gets_whole_nodes(run) && !isnan(cpus) && run->efficiency[RESOURCE_CPU] < LOW_USE &&
        run->efficiency[RESOURCE_MEM] < LOW_USE && !(run->gpus > 0)) {
        struct sentence *item = next_item(advice);
        say_use_of(item, run, RESOURCE_CPU);
        say(item, "it gets whole nodes, so give each more work, or run it where nodes are shared.");
    }
    if (!is_worth_cutting(run, RESOURCE_CPU, cpus))
        return run->cpus;
    struct sentence *item = next_item(advice);
    double mem = enough_mem(run, 1);
    mem = is_worth_cutting(run, RESOURCE_MEM, mem) ? mem : run->mem / run->nodes;
    say_use_of(item, run, RESOURCE_CPU);
    say(item, "%s in all would cover its average load", word_count(cpus, "core").text);
    if (mem > 0 && !strstr(run->submit_line, " --mem=") && !strstr(run->submit_line, " --mem "))
        say(item, ". Ask for memory by --mem=%s then, or it shrinks with the cores",
            word_option_size(mem).text);
    say(item, ".");
    return cpus;
}

static void advise_on_gpus(struct advice *advice, const struct job_run *run)
{
    double gpus = enough_gpus(run);
    bool fewer = gpus > 0 && is_worth_cutting(run, RESOURCE_GPU, gpus);
    if (!fewer && !(run->gpus > 0 && gpus >= 0 && run->efficiency[RESOURCE_GPU] < LOW_GPU_USE))
        return;
    struct sentence *item = next_item(advice);
    say_use_of(item, run, RESOURCE_GPU);
    if (fewer)
        say(item, "%s would cover its average load%s.", word_count(gpus, "GPU").text,
            isnan(gpu_mem_share(run)) ? ", if its GPU memory then fits" : "");
    else
        say(item, "check that the program uses the GPU, or %s.",
            policy_of(run).least[RESOURCE_GPU] > 0 ? "run it in another partition or QOS"
                                                   : "ask for none");
}

static void advise_on_time(struct advice *advice, const struct job_run *run, double cpus)
{
    double enough = enough_seconds(run, cpus);
    double longer = safer_seconds(run, cpus);
    bool is_close = longer > 0;
    if (!is_worth_shortening(run, enough) && !is_close)
        return;
    say(next_item(advice), "It took %s of its %s; --time=%s would %s.",
        word_time(run->elapsed).text, word_time(run->time_limit).text,
        word_clock(is_close ? longer : enough).text,
        !is_close          ? "be enough, and let it start sooner"
        : cpus < run->cpus ? "be safer on fewer cores"
                           : "be safer");
}

double mem_after_kill(const struct job_run *run)
{
    double had = run->mem / run->nodes, most = policy_of(run).most_mem;
    double more = round_mem(MEM_AFTER_KILL * fmax(node_peak(run), had));
    /* A run that had more than the most shows that the partition has larger nodes. */
    more = had > most ? more : fmin(more, most);
    return more <= had ? NAN : more;
}

double time_after_timeout(const struct job_run *run)
{
    double spent = isnan(run->time_limit) ? run->elapsed : run->time_limit;
    double projected =
        run->record.fraction >= 0.05 ? run->record.seconds / run->record.fraction : NAN;
    double more = 60 * ceil(fmax(2 * spent, 1.25 * projected) / 60);
    double most = policy_of(run).most_seconds;
    more = run->time_limit > most ? more : fmin(more, most);
    return more > spent && isfinite(more) ? more : NAN;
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
        say_mem_option(&option, run, round_mem(run->record.mem_min));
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
    else if (!option.text[0] && run->ending == ENDING_MEMORY && run->mem > 0)
        say(next_item(advice), "It had all the memory that its partition and QOS allow.");
    else if (!option.text[0] && !strcmp(run->state, "TIMEOUT") && run->time_limit > 0)
        say(next_item(advice), "It had all the time that its partition and QOS allow.");
    if (!option.text[0])
        return;
    struct sentence *item = next_item(advice);
    say(item, run->ending == ENDING_NO_FIT ? "It needs %s" : "Try %s", option.text);
    if (run->ending == ENDING_MEMORY) {
        say_other_form(item, run, mem_after_kill(run));
        say(item, "; what it needed in the end is unknown");
    }
    if (run->ending == ENDING_MEMORY && run->record.mem_peak <= run->record.mem_plan)
        say(item,
            ". matfit kept within its plan; give what else the script runs %s with "
            "resources.reserve",
            run->record.reserve > 0 ? "a larger share" : "its own share");
    say(item, ".");
}

/* A command that was measured outside Slurm. */
static void advise_request(struct advice *advice, const struct job_run *run)
{
    double cpus = fmax(round(run->efficiency[RESOURCE_CPU] * run->cpus + 0.25), 1);
    struct sentence *item = next_item(advice);
    say(item, "In Slurm, ask for --mem=%s --cpus-per-task=%.0f --time=%s",
        word_option_size(enough_mem(run, 1)).text, cpus,
        word_clock(enough_seconds(run, cpus)).text);
    if (run->gpus > 0)
        say(item, " --gres=gpu:%.0f", run->gpus);
    say(item, ".");
}

static void advise_on_whole_job(struct advice *advice, const struct job_run *run)
{
    double joint = json_number_at(run->report, "measured.joint_mem_peak_bytes");
    struct sentence *item = next_item(advice);
    if (joint > 0)
        say(item, "The job's commands that ran together add up to %s", word_size(joint).text);
    else
        say(item, "The job counts more than this command's figures show");
    say(item, ". Size the job by matfit-seff %s once it has ended.", run->id);
}

/* Returns whether the run's figures say nothing of the job's. */
static bool advise_on_measuring(struct advice *advice, const struct job_run *run)
{
    if (!strcmp(run->record.partial, "steps"))
        say(next_item(advice), "The tasks that srun started were not measured; write "
                               "'srun matfit measure -- COMMAND' instead.");
    else if (!strcmp(run->record.partial, "commands") && !run->in_slurm)
        advise_on_whole_job(advice, run);
    else if (*run->record.partial && !run->in_slurm)
        say(next_item(advice), "Some of the job's %s were not measured; see matfit-seff %s.",
            run->record.partial, run->id);
    else if (run->ending == ENDING_COMPLETED && !run->in_slurm && run->peak_is_exact &&
             !run_is_planned(run) && !json_is_object(json_object_get(run->report, "slurm")))
        advise_request(advice, run);
    else
        return false;
    return !run->in_slurm;
}

void advice_for(struct advice *advice, const struct job_run *run)
{
    advice->count = 0;
    advise_on_ending(advice, run);
    if (run->ending == ENDING_MEMORY || run->ending == ENDING_NO_FIT ||
        run->ending == ENDING_FAILED || advise_on_measuring(advice, run))
        return;
    struct record_advice planned[RECORD_ADVICE_MAX];
    bool covers_job = run_is_planned(run) && run_is_all_matfit(run);
    bool cut_short = run->has_record && strcmp(run->record.state, "done");
    bool has_company = !run->peak_is_exact && strcmp(run->mem_peak.source, "matfit");
    for (int i = 0, count = record_advice(&run->record, planned); i < count; i++) {
        /* The script's other commands may need what matfit left idle. */
        bool takes_theirs = has_company && !strcmp(planned[i].kind, "less_mem") &&
                            planned[i].value < 1.25 * node_peak(run);
        if (((covers_job || cut_short) && !takes_theirs) || !strncmp(planned[i].kind, "more_", 5))
            say_planned(advice, run, planned[i]);
    }
    if (run->ending == ENDING_COMPLETED && !run_did_its_work(run))
        say(next_item(advice), "A step failed and the script went on, so size it by another run.");
    if (!run_did_its_work(run))
        return;
    double cpus = run->cpus;
    if (!covers_job) {
        advise_on_mem(advice, run);
        cpus = advise_on_cpus(advice, run);
        advise_on_gpus(advice, run);
    }
    advise_on_time(advice, run, cpus);
}
