#include "run/slurm/time_limit.h"

#include "base/meter.h"
#include "base/status.h"
#include "run/slurm/slurm_job.h"
#include "store/checkpoint_control.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

/* Seconds between calls to squeue. A preemption that falls between two is seen by its SIGTERM. */
static const double FIRST_GAP = 5, USUAL_GAP = 300, UNANSWERED_GAP = 60, SHORTEST_GAP = 10;
static const double QUESTIONS_PER_GRACE = 3, ROUNDING_SECONDS = 3;

static double reserved, gap;
static _Atomic double next_question = INFINITY, last_moment = INFINITY;

/* The margin is for the report, the hooks and the requeue. An end that has moved by no more than
 * Slurm's rounding keeps the margin that it had. */
static void set_end(double seconds_left)
{
    static _Atomic double known_end = INFINITY;
    double margin = fmin(fmax(seconds_left / 20, 2), 60), end = meter_now() + seconds_left;
    if (end > known_end - ROUNDING_SECONDS && end < known_end + ROUNDING_SECONDS)
        return;
    known_end = end;
    last_moment = end - margin / 2;
    checkpoint_set_deadline(end - margin);
}

static bool ask(void)
{
    struct slurm_job job;
    bool answered = slurm_job_ask(&job, 1);
    if (answered && job.is_running)
        set_end(job.seconds_left - (job.is_preempted ? 0 : reserved));
    if (answered && job.is_running && job.is_preempted)
        checkpoint_request_stop(STOP_PREEMPTED);
    return answered;
}

static void confirm(void)
{
    ask();
}

void time_limit_start(double reserved_seconds)
{
    if (!getenv("SLURM_JOB_ID"))
        return;
    reserved = reserved_seconds;
    next_question = meter_now() + FIRST_GAP;
    checkpoint_confirm_deadline_by(confirm);
    if (ask())
        return;
    const char *end = getenv("SLURM_JOB_END_TIME"); /* from Slurm 23.02 */
    double left = end ? strtod(end, NULL) - (double)time(NULL) : 0;
    if (left > 0)
        set_end(left - reserved);
    else
        warning("Slurm does not say when this job ends; asking again each minute");
}

double time_limit_follow(void)
{
    if (meter_now() < fmin(next_question, last_moment))
        return last_moment;
    bool answered = ask();
    if (answered && !gap && meter_now() < last_moment) {
        double grace = slurm_job_preemption().grace_seconds;
        gap = grace ? fmin(fmax(grace / QUESTIONS_PER_GRACE, SHORTEST_GAP), USUAL_GAP) : USUAL_GAP;
    }
    next_question = meter_now() + (answered ? gap : fmin(gap ? gap : INFINITY, UNANSWERED_GAP));
    return last_moment;
}
