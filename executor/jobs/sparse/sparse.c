#include "jobs/job.h"

static int prepare(struct job *job, const struct analysis_room *room)
{
    job->kind = &dense_job;
    return job->kind->prepare(job, room);
}

const struct job_kind sparse_job = {.prepare = prepare};
