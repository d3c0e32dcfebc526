#include "seff/own_job.h"

#include "accounting/policy.h"
#include "base/program.h"
#include "base/slurm_text.h"
#include "judge/judge.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double SECONDS = 2;

static bool has_advice(const struct job_run *run)
{
    struct advice advice;
    advice_for(&advice, run);
    return advice.count;
}

/* Whether the job has taken time or memory that the measured command does not account for. */
static bool had_company(const struct job_run *run, double job_seconds)
{
    struct job_run job;
    run_clear(&job);
    job.in_slurm = true;
    job.start = run->start;
    job.raw_id = strtol(run->id, NULL, 10);
    job.has_record = true;
    job.record = run->record;
    job.elapsed = fmax(job_seconds, 0);
    if (!run_is_all_matfit(&job))
        return true;
    slurm_add_running_steps(&(struct runs){&job, 1}, false, SECONDS);
    return slurm_saw_more_mem(&job.record, &job.steps);
}

/* Every job that ends comes here, so Slurm is asked only where that could change some advice. */
void own_job_describe(struct review *review, struct job_run *run)
{
    enum { LIMIT, USED, PARTITION, QOS, RESOURCES_GIVEN, FIELDS };
    const char *id = getenv("SLURM_JOB_ID"), *user_set = run->record.user_set;
    if (!id || run->in_slurm || strcmp(id, run->id) || strcmp(run->record.state, "done") ||
        (*user_set && !strstr(user_set, "time") && !has_advice(run)))
        return;
    struct slurm_id job = slurm_own_job();
    const char *argv[] = {"squeue",
                          "--all",
                          "--noheader",
                          "--jobs",
                          job.text,
                          "--Format",
                          "TimeLimit:0|,TimeUsed:0|,Partition:0|,QOS:0|,tres-alloc:0|,Comment:0",
                          NULL};
    char *text = review_keep(review, optional_answer(argv, SECONDS)), *row[FIELDS];
    for (int i = 0; i < FIELDS; i++)
        row[i] = strsep(&text, "|");
    if (!text)
        return;
    /* The job's record has the peak of the commands that it measured before. */
    struct record kept;
    if (!run_is_planned(run) && record_read(&kept, text) && kept.restart == run->record.restart)
        run->record.mem_peak = fmax(run->record.mem_peak, kept.mem_peak);
    if (!run_is_planned(run) && !*run->record.partial && had_company(run, slurm_seconds(row[USED])))
        run->record.partial = "commands";
    run->submit_line = getenv("SLURM_MEM_PER_CPU") ? " --mem-per-cpu=" : " --mem=";
    double tasks = fmax((double)variable_number("SLURM_NTASKS", 1),
                        (double)variable_number("SLURM_NTASKS_PER_NODE", 1) * run->nodes);
    if (!run_is_planned(run))
        run->cpus_asked = tasks * (double)variable_number("SLURM_CPUS_PER_TASK", 1);
    run->time_limit = time_limit_or_none(slurm_seconds(row[LIMIT]));
    run->partition = row[PARTITION];
    run->qos = row[QOS];
    run->resources = row[RESOURCES_GIVEN];
    double mem = tres_amount(run->resources, "mem") / tres_amount(run->resources, "node");
    if (isnan(run->mem) && mem > 1)
        run->mem = mem * run->nodes;
    run_assess(run, review->window, false);
    if (has_advice(run))
        policy_ask_slurm(false, SECONDS);
}
