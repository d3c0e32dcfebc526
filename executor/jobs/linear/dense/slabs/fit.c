/* How the slab method spends a budget. */
#include "base/sizes.h"
#include "jobs/linear/dense/panels/factor.h"
#include "jobs/linear/dense/slabs/slabs.h"

#include <stdio.h>

/* With the factors in memory, wider blocks of right-hand sides gain nothing. */
enum { LEAST_IN_CORE_RHS = 32, IN_CORE_RHS = 1024, STREAMED_RHS = 8192 };
/* A longer job writes its panels to the checkpoint folder as it goes. */
static const double DURABLE_SECONDS = 600;

static int64_t in_core_slots(const struct job *job, const struct fit *fit)
{
    struct placement placement = slabs_placement(job, fit);
    return divide_up(placement_rounds(&model_of(job)->shape, &placement),
                     placement_devices(&placement));
}

/* A slab of one panel needs the ring beside it, so a matrix of a few panels takes less in core. */
static int64_t leanest_slots(const struct job *job, const struct fit *fit)
{
    int64_t in_core = in_core_slots(job, fit), least = job->spec->factors ? 0 : 1;
    return in_core <= least + (fit->gpus > 1 || fit->nodes > 1 ? 0 : RING) ? in_core : least;
}

static void fill_memory(const struct job *job, const struct budget *budget, struct fit *fit)
{
    int64_t *slots = &slabs_choices(fit)->slots;
    int64_t in_core = *slots = in_core_slots(job, fit);
    int64_t least = leanest_slots(job, fit);
    if (least == in_core || job_fits(job, fit, budget))
        return;
    job_grow_choice(job, fit, budget, slots, least, in_core - 1);
    if (!fit->gpus)
        return;
    struct dense_shape shape = model_of(job)->shape;
    int64_t *resident = &slabs_choices(fit)->resident;
    int64_t rounds = divide_up(shape.panels, fit->nodes);
    /* With every panel in host memory the staging buffers go, so try that apart. */
    struct placement placement = slabs_placement(job, fit);
    bool stages = !job->spec->factors && !placement.streams && !shape.method->is_hermitian;
    *resident = stages ? rounds : placement_stays_from(&shape, &placement);
    if (!job_fits(job, fit, budget))
        job_grow_choice(job, fit, budget, resident, 0, *resident - 1);
}

/* GCR takes one real right-hand side at a time, so it serves only a few. */
static bool suits_tensor_cores(const struct job *job, const struct fit *fit)
{
    const struct dense_model *model = model_of(job);
    return model->mixed && model->shape.method == &panel_lu && job->type == REAL64 &&
           fit->gpus == 1 && fit->nodes == 1 && job->cols >= 512 &&
           rhs_count(job) <= 1 + job->cols / 8192;
}

/* A copy of the input gets only the memory that the factors leave. */
static void choose_input_copy(const struct job *job, const struct budget *budget, struct fit *fit)
{
    struct slabs_choices *choices = slabs_choices(fit);
    choices->input_copy = !choices->tensor && fit->nodes == 1;
    choices->input_copy = choices->input_copy && job_fits(job, fit, budget);
}

static void choose(const struct job *job, const struct budget *budget, struct fit *fit)
{
    int64_t rhs = rhs_count(job);
    struct slabs_choices *choices = slabs_choices(fit);
    choices->resident = choices->input_copy = choices->rhs_copy = 0;
    choices->slots = in_core_slots(job, fit);
    choices->rhs = rhs;
    choices->tensor = suits_tensor_cores(job, fit);
    choices->tensor = choices->tensor && job_fits(job, fit, budget);
    if (!job_grow_choice(job, fit, budget, &slabs_choices(fit)->rhs, min64(rhs, LEAST_IN_CORE_RHS),
                         min64(rhs, IN_CORE_RHS))) {
        /* Each block of right-hand sides reads the factors again: give it a share of the spare. */
        choices->slots = leanest_slots(job, fit);
        choices->resident = 0;
        choices->rhs = 1;
        struct budget share = *budget, least = job_needs(job, fit);
        int parts = job->spec->factors ? 1 : 4;
        share.host_bytes = share.host_bytes / parts + least.host_bytes / parts * (parts - 1);
        share.device_bytes = share.device_bytes / parts + least.device_bytes / parts * (parts - 1);
        bool probes = job->rows == job->cols && job->inputs->target.present && !job->spec->factors;
        job_grow_choice(job, fit, &share, &slabs_choices(fit)->rhs, 1, min64(rhs, STREAMED_RHS));
        if (probes && choices->rhs == rhs) {
            choices->rhs += CONDITION_PROBES;
            choices->rhs = job_fits(job, fit, budget) ? choices->rhs : rhs;
        }
        fill_memory(job, budget, fit);
    }
    if (model_of(job)->mixed || job->serves)
        choose_input_copy(job, budget, fit);
    choices->rhs_copy = slabs_rhs_passes(job, fit) > 1 && !job->serves;
    choices->rhs_copy = choices->rhs_copy && job_fits(job, fit, budget);
}

void slabs_refit(const struct job *job, const struct budget *budget, struct fit *fit)
{
    *slabs_choices(fit) =
        (struct slabs_choices){1, slabs_choices(fit)->durable, .slots = leanest_slots(job, fit)};
    if (budget)
        choose(job, budget, fit);
}

static void describe(const struct job *job, struct fit *fit)
{
    struct dense_shape shape = model_of(job)->shape;
    struct placement placement = slabs_placement(job, fit);
    const char *name = shape.method->title,
               *precision = placement.tensor ? " on tensor cores, refined by GCR"
                            : slabs_choices(fit)->input_copy
                                ? " in single, refined from a copy in double"
                            : model_of(job)->mixed ? " in single, refined"
                                                   : "";
    bool in_core = placement_is_in_core(&shape, &placement);
    placement.streams = false;
    fit->chunks = placement.finished ? divide_up(rhs_count(job), placement.rhs)
                  : in_core          ? 1
                                     : factor_slab_count(&shape, &placement);
    fit->flops = placement.finished ? 0 : shape_flops(&shape, shape.cols);
    if (placement.finished)
        snprintf(fit->method, sizeof fit->method,
                 "kept %s factors %s, %jd right-hand sides at a time", name,
                 in_core ? "in memory" : "streamed", (intmax_t)placement.rhs);
    else if (in_core)
        snprintf(fit->method, sizeof fit->method, "%s%s, the %s %s", name, precision,
                 shape.method->is_hermitian ? "lower triangle" : "whole matrix",
                 fit->gpus ? "in GPU memory" : "in memory");
    else
        snprintf(
            fit->method, sizeof fit->method, "left-looking %s%s, %jd slabs of %jd columns%s", name,
            precision, (intmax_t)fit->chunks,
            (intmax_t)(placement.slots * placement_devices(&placement) * fit->nodes * shape.width),
            shape.method->is_hermitian ? " or more" : "");
}

void slabs_fit(const struct job *job, const struct budget *budget, struct fit *fit)
{
    struct dense_shape shape = model_of(job)->shape;
    double seconds =
        shape_flops(&shape, shape.cols) / dense_gemm_rate(budget, shape.type) / fit->nodes;
    slabs_choices(fit)->durable =
        job_keeps_factors(job) || (!job->spec->factors && seconds > DURABLE_SECONDS);
    choose(job, budget, fit);
    slabs_predict(job, budget, fit);
    describe(job, fit);
}
