/* A job that solves with kept factors. */
#include "base/meter.h"
#include "base/status.h"
#include "jobs/linear/shapes.h"
#include "jobs/linear/sparse/held.h"
#include "jobs/linear/sparse/kept.h"

struct reuse_choices {
    int64_t lean;
};
FIT_CHOICES(reuse_choices)

int reuse_prepare(struct job *job)
{
    struct sparse_model *model = job->model;
    struct factors_info info;
    model->method = &sparse_reuse;
    TRY(factors_read_info(job->spec->factors, &info));
    TRY(job_adopt_factors(job, &info));
    return kept_read_model(model, job->spec->factors);
}

static struct refiner take(struct held *held, const struct job *job, const struct fit *fit,
                           struct arena *arena)
{
    const struct sparse_model *model = job->model;
    enum element type = model->analysis.type;
    held_take(held, model, reuse_choices(fit)->lean, fit->cpus, refiner_block(job, type), arena);
    return refiner_take_for_job(arena, job, type);
}

static void layout(const struct job *job, const struct fit *fit, struct arena *arena)
{
    struct held held;
    take(&held, job, fit, arena);
}

static void fit_reuse(const struct job *job, const struct budget *budget, struct fit *fit)
{
    const struct analysis *analysis = &((const struct sparse_model *)job->model)->analysis;
    const struct rates *rates = &budget->rates;
    bool is_qr = analysis->job == JOB_QR;
    double entries = (double)(is_qr ? analysis->qr.r_entries + analysis->qr.h_entries
                                    : analysis->factor_entries);
    double bytes = entries * (double)element_size(analysis->type);
    double passes = 2. * (double)solve_rounds(job);
    *fit = (struct fit){budget->cpus, budget->gpus, budget->nodes, .chunks = 1,
                        .flops = 2 * entries * passes * (double)solve_block(job)};
    bool lean = !job_fits(job, fit, budget);
    reuse_choices(fit)->lean = lean;
    fit->disk_seconds = (lean ? passes : is_qr ? 1 : 2) * bytes / rates->input_read_bytes;
    fit->seconds = fit->disk_seconds + passes * bytes / rates->core_memory_bytes +
                   fit->flops / rates->core_flops;
    if (lean) {
        fit->chunks = max64(analysis->qr.fronts, 2);
        fit->spilled_bytes = (uint64_t)bytes;
        fit->seconds += is_qr ? 0 : lu_factoring_seconds(analysis, budget);
    }
    snprintf(fit->method, sizeof fit->method, "kept sparse %s factors, %s", is_qr ? "QR" : "LU",
             !lean   ? "loaded once"
             : is_qr ? "read at each solve"
                     : "made again out of core");
}

static int run_reuse(const struct job *job, const struct fit *fit, struct run *run)
{
    struct held held;
    struct accuracy accuracy;
    struct refiner refiner = take(&held, job, fit, run->arena);
    meter_phase("load");
    int status = held_load(&held, job->spec->factors, run);
    meter_phase("solve");
    if (!status)
        status = solve_all(job, &held.factored, &refiner, run, &accuracy);
    held_close(&held);
    return status ? status : accuracy_judge(&held.factored, &accuracy);
}

const struct sparse_method sparse_reuse = {fit_reuse, layout, run_reuse};
