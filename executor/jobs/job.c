#include "jobs/job.h"

#include "base/sizes.h"

#include <stdlib.h>

const struct job_kind *job_kind_of(const struct spec *spec)
{
    static const struct job_kind *const KINDS[] = {
        [JOB_MULTILOGREG] = &multilogreg_job, [JOB_LU] = &linear_job, [JOB_QR] = &linear_job};
    return KINDS[spec->job];
}

struct job job_of(const struct spec *spec, const struct inputs *inputs)
{
    const struct matrix_info *matrix = &inputs->matrix.info;
    bool is_complex = element_is_complex(matrix->type) ||
                      (inputs->target.present && element_is_complex(inputs->target.info.type));
    return (struct job){.spec = spec,
                        .inputs = inputs,
                        .kind = job_kind_of(spec),
                        .type = element_of(is_complex, spec->precision != PRECISION_SINGLE),
                        .rows = matrix->rows,
                        .cols = matrix->cols,
                        .max_nodes = 1};
}

int job_prepare(struct job *job, const struct spec *spec, const struct inputs *inputs,
                const struct analysis_room *room)
{
    *job = job_of(spec, inputs);
    return job->kind->prepare(job, room);
}

void job_release(struct job *job)
{
    if (job->kind && job->kind->release)
        job->kind->release(job);
    free(job->model);
    job->model = NULL;
    job->kind = NULL;
}

struct budget job_needs(const struct job *job, const struct fit *fit)
{
    struct arena arena;
    arena_init_counting(&arena, fit->gpus > 0);
    job->kind->layout(job, fit, &arena);
    return (struct budget){fit->cpus, fit->gpus, fit->nodes,
                           arena.status ? BYTES_TOO_MANY : arena.peak[SPACE_HOST],
                           .device_bytes = arena.peak[SPACE_DEVICE]};
}

bool job_fits(const struct job *job, const struct fit *fit, const struct budget *budget)
{
    struct budget needs = job_needs(job, fit);
    return needs.host_bytes <= budget->host_bytes && needs.device_bytes <= budget->device_bytes;
}

bool job_grow_choice(const struct job *job, struct fit *fit, const struct budget *budget,
                     int64_t *choice, int64_t least, int64_t most)
{
    *choice = least;
    if (!job_fits(job, fit, budget))
        return false;
    while (least < most) {
        int64_t middle = *choice = least + (most - least + 1) / 2;
        if (job_fits(job, fit, budget))
            least = middle;
        else
            most = middle - 1;
    }
    *choice = least;
    return true;
}
