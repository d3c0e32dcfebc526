/* How long the slab method takes. */
#include "base/sizes.h"
#include "jobs/linear/dense/panels/factor.h"
#include "jobs/linear/dense/slabs/kept.h"

#include <math.h>

/* What reading, scaling, sending, fetching, checking and unscaling right-hand sides cost, in passes
 * that only read them. */
enum { BLOCK_PASSES = 42 };

struct costing {
    const struct job *job;
    const struct budget *budget;
    struct dense_shape shape;
    struct placement placement;
    double flop_rate;
    int64_t resident_end, spilled_end; /* finished panels between them are on disk */
    int64_t staged_end;                /* panels before it are loaded before the work starts */
    double started;                    /* when the loading does */
    bool disk_limits;                  /* the loading, and not the cores */
    struct slab_walk walk;
    struct fit *fit;
};

/* On one node: the bytes of the first `end` panels, whole or from the diagonal down. */
static double bytes_before(const struct costing *costing, int64_t end, enum part part)
{
    double cols = (double)shape_first_column(&costing->shape, end);
    return cols * ((double)costing->shape.rows - (part == PART_LOWER ? cols / 2 : 0)) *
           (double)element_size(costing->shape.type) / costing->placement.nodes;
}

static double bytes_between(const struct costing *costing, int64_t first, int64_t end,
                            enum part part)
{
    return fmax(0, bytes_before(costing, end, part) - bytes_before(costing, first, part));
}

/* Work, copies to the cards and the disk overlap; broadcasts do not. */
static void add_stretch(struct costing *costing, double work, double copied, double disk)
{
    const struct rates *rates = &costing->budget->rates;
    double busy = fmax(work, costing->placement.gpus ? copied / rates->link_bytes : 0);
    costing->fit->link_bytes += costing->placement.gpus ? copied : 0;
    costing->fit->seconds += fmax(busy, disk);
    costing->fit->disk_seconds += fmax(0, disk - busy);
}

/* Panels are fetched only one ahead, so those in memory cannot hide the wait for those on disk. */
static void add_sweep(struct costing *costing, double work, double copied, double bytes,
                      double spilled)
{
    double share = spilled ? spilled / bytes : 0;
    add_stretch(costing, (1 - share) * work, (1 - share) * copied, 0);
    /* The cores take the disk's interrupts, and compute the checksums. */
    const struct rates *rates = &costing->budget->rates;
    add_stretch(costing, share * work, share * copied,
                hypot(spilled / rates->scratch_read_bytes,
                      4 * spilled / rates->core_memory_bytes / costing->placement.cpus));
}

static void add_wait(struct costing *costing, double seconds)
{
    costing->fit->seconds += fmax(0, seconds);
    costing->fit->disk_seconds += costing->disk_limits ? fmax(0, seconds) : 0;
}

static void add_broadcast(struct costing *costing, double bytes_on_node)
{
    double bytes = costing->placement.nodes > 1 ? bytes_on_node * costing->placement.nodes : 0;
    costing->fit->network_bytes += bytes;
    costing->fit->seconds += bytes / costing->budget->rates.network_bytes;
}

static void add_slab(struct costing *costing, int64_t first, int64_t end, double load_rate)
{
    const struct dense_shape *shape = &costing->shape;
    const struct rates *rates = &costing->budget->rates;
    double top = (double)shape_first_column(shape, first);
    double cols = (double)shape_first_column(shape, end) - top;
    double all = shape_flops(shape, (int64_t)(top + cols)) - shape_flops(shape, (int64_t)top);
    double own =
        all * cols * ((double)shape->rows - top - cols / 3) /
        ((2 * top + cols) * (double)shape->rows - top * top - top * cols - cols * cols / 3);
    double earlier = bytes_before(costing, first, PART_LOWER);
    /* Cholesky needs only their rows from the slab's diagonal down. */
    double needed = shape->method->is_hermitian
                        ? ((double)shape->rows - top) / ((double)shape->rows - top / 2)
                        : 1;
    if (costing->walk.reads_ahead) {
        double arrives = costing->started + bytes_before(costing, end, PART_WHOLE) / load_rate;
        add_wait(costing, arrives - costing->fit->seconds);
        load_rate = 0;
    }
    double spilled = needed * bytes_between(costing, costing->resident_end,
                                            min64(first, costing->spilled_end), PART_LOWER);
    add_sweep(costing, (all - own) / costing->flop_rate,
              costing->spilled_end ? needed * earlier * costing->placement.nodes : 0,
              needed * earlier, spilled);

    enum part whole = shape_stored_part(shape, PART_WHOLE);
    double stored = costing->placement.durable
                        ? bytes_between(costing, first, end, whole)
                        : bytes_between(costing, max64(first, costing->resident_end),
                                        min64(end, costing->spilled_end), whole);
    double loaded = bytes_between(costing, max64(first, costing->staged_end), end, PART_WHOLE);
    add_stretch(costing, own / costing->flop_rate, bytes_between(costing, first, end, PART_WHOLE),
                stored / rates->scratch_write_bytes + (load_rate ? loaded / load_rate : 0));
    add_broadcast(costing, bytes_before(costing, end, PART_LOWER) - (1 - needed) * earlier);
    /* Checksums and copies take a core, which the library's other threads then wait for. */
    if (!costing->placement.gpus)
        costing->fit->seconds += 2 * (spilled + stored) / rates->core_memory_bytes;
    costing->fit->disk_bytes += spilled + stored;
}

static double pinning_seconds(const struct costing *costing)
{
    return costing->placement.gpus ? bytes_before(costing, costing->resident_end,
                                                  shape_stored_part(&costing->shape, PART_WHOLE)) /
                                         costing->budget->rates.pin_bytes
                                   : 0;
}

static void add_factoring(struct costing *costing, double pass)
{
    const struct dense_shape *shape = &costing->shape;
    const struct placement *placement = &costing->placement;
    const struct rates *rates = &costing->budget->rates;
    double bytes = bytes_before(costing, shape->panels, PART_WHOLE);
    double resident = bytes_before(costing, costing->staged_end, PART_WHOLE);
    bool in_order =
        reads_by_columns(&costing->job->inputs->matrix.info, dense_reads_adjoint(costing->job));
    bool streams = placement->streams || shape->method->is_hermitian ||
                   (in_order && (placement->gpus || costing->spilled_end));
    bool transposes = !in_order && costing->spilled_end;
    double written = transposes ? (bytes - resident) / rates->scratch_write_bytes : 0;
    int readers = in_order || !costing->job->inputs->matrix.info.parse_bytes ? placement->nodes : 1;
    double exchanged = !in_order && readers > 1 ? 2 * bytes * placement->nodes : 0;
    if (!in_order)
        pass += TRANSPOSING_PASSES *
                dense_memory_pass_seconds(costing->job, costing->budget,
                                          reader_threads(costing->job, placement->cpus));
    double share = pass / readers + exchanged / rates->network_bytes;
    costing->fit->network_bytes += exchanged;
    costing->fit->seconds += (streams ? share * resident / bytes : share) + written;
    costing->fit->disk_seconds += written;
    costing->fit->disk_bytes += (double)costing->job->inputs->matrix.info.read_bytes / readers +
                                (transposes ? 2 * (bytes - resident) : 0);
    double load_rate = streams ? bytes / share : transposes ? rates->scratch_read_bytes : 0;
    /* Pinning goes on while the first window fills. */
    costing->started = costing->fit->seconds;
    if (placement->streams)
        costing->fit->seconds += pinning_seconds(costing);
    costing->walk = factor_walk(shape, placement);
    for (int64_t first = 0, end; first < shape->panels; first = end) {
        end = factor_slab_end(&costing->walk, first);
        add_slab(costing, first, end, load_rate);
    }
    /* Panels run far below gemm's rate: bound by latency on a card, and by memory on cores. */
    double entries = (double)shape->cols * ((double)shape->rows - (double)shape->cols / 2);
    double weight = shape->method->flops * (element_is_complex(shape->type) ? 3 : 1);
    costing->fit->seconds +=
        placement->gpus ? weight * (5e-6 * (double)shape->cols + entries * 1e-10)
                        : weight * entries * (60 + 1.5 * (double)shape->width / placement->cpus) /
                              rates->core_flops;
}

/* What one solve reads of those panels. It goes through Cholesky's twice. */
static double passed_bytes(const struct costing *costing, int64_t first, int64_t end)
{
    return costing->shape.method->is_hermitian ? 2 * bytes_between(costing, first, end, PART_LOWER)
                                               : bytes_between(costing, first, end, PART_WHOLE);
}

static void add_solving(struct costing *costing, double pass)
{
    const struct job *job = costing->job;
    const struct placement *placement = &costing->placement;
    const struct rates *rates = &costing->budget->rates;
    double passes = placement->tensor ? 0 : dense_refining_passes(job), steps = 1 + passes;
    double rhs = (double)rhs_count(job);
    double blocks = ceil(rhs / (double)placement->rhs);
    /* What the condition estimate adds, less the half of a solve that was carried. */
    double estimating = placement->carries                                       ? -0.5
                        : placement->finished || placement->rhs > rhs_count(job) ? 0
                                                                                 : 2;
    double sweeps = blocks * steps + estimating + (placement->tensor ? 100 * rhs : 0);
    double bytes = bytes_before(costing, costing->shape.panels, PART_WHOLE);
    double spilled = passed_bytes(costing, costing->resident_end, costing->spilled_end);
    double flops = 2 * (double)job->rows * (double)job->cols * rhs * steps *
                   (element_is_complex(job->type) ? 4 : 1);
    double memory_rate = placement->gpus ? rates->gpu_memory_bytes
                                         : fmin(placement->cpus * rates->core_memory_bytes,
                                                rates->node_memory_bytes);
    double one_device = costing->flop_rate / placement_devices(placement) / placement->nodes;
    add_sweep(costing,
              flops * (costing->shape.method->is_unitary ? 1.5 : 1) / one_device +
                  sweeps * bytes / memory_rate,
              sweeps * passed_bytes(costing, 0, costing->spilled_end), sweeps * bytes,
              sweeps * spilled);
    add_broadcast(costing, sweeps * bytes);
    /* A matrix that is named beside kept factors is read once, to summarize it. */
    passes = blocks * passes + (placement->finished && job->inputs->matrix.present);
    costing->fit->disk_bytes +=
        sweeps * spilled + (slabs_choices(costing->fit)->input_copy ? 0 : passes) *
                               (double)job->inputs->matrix.info.read_bytes / placement->nodes;
    if (placement->finished)
        costing->fit->seconds += (bytes - spilled) / rates->input_read_bytes;
    pass += dense_memory_pass_seconds(job, costing->budget, reader_threads(job, placement->cpus));
    costing->fit->seconds +=
        (job->rows == job->cols ? 1 : 2) *
        (passes * pass + 2 * flops * (1 - 1 / steps) / (placement->cpus * rates->core_flops)) /
        placement->nodes;
}

double slabs_rhs_passes(const struct job *job, const struct fit *fit)
{
    const struct matrix_info *info = &job->inputs->target.info;
    if (!job->inputs->target.present || !info->read_bytes || reads_by_columns(info, false))
        return 1;
    /* A short run within a row costs as much as a request of this many bytes. */
    double row = (double)info->read_bytes / (double)info->rows, request = 64 * KIB;
    return fmax(1, ceil((double)info->cols / (double)slabs_choices(fit)->rhs) *
                       fmin(1, request / row));
}

/* Reading B, the cores' passes over each block of it, and writing the solutions. */
static void add_blocks(struct costing *costing)
{
    const struct job *job = costing->job;
    const struct rates *rates = &costing->budget->rates;
    struct fit *fit = costing->fit;
    double size = (double)rhs_count(job) * (double)element_size(double_of(job->type));
    double read = (double)job->inputs->target.info.read_bytes *
                  (slabs_choices(fit)->rhs_copy ? 1 : slabs_rhs_passes(job, fit));
    double passing =
        BLOCK_PASSES * size * (double)(job->rows + job->cols) / 2 /
        fmin(reader_threads(job, fit->cpus) * rates->core_memory_bytes, rates->node_memory_bytes);
    double writing = size * (double)job->cols / rates->scratch_write_bytes;
    fit->seconds += read / rates->input_read_bytes + fmax(passing, writing);
    fit->disk_seconds += read / rates->input_read_bytes + fmax(0, writing - passing);
    fit->disk_bytes += read;
}

void slabs_predict(const struct job *job, const struct budget *budget, struct fit *fit)
{
    struct costing costing = {job, budget, model_of(job)->shape, slabs_placement(job, fit),
                              .fit = fit};
    const struct dense_shape *shape = &costing.shape;
    const struct placement *placement = &costing.placement;
    int64_t slab = placement->slots * placement_devices(placement);
    double slab_cols =
        (double)min64(max64(slab, 1) * shape->width, shape->cols) / placement_devices(placement);
    double half_rate_cols = fit->gpus ? 300 : shape->method->is_unitary ? 120 : 40;
    costing.flop_rate = dense_gemm_rate(budget, shape->type) * fit->nodes *
                        (fit->gpus ? 0.85 : 0.95) * slab_cols / (slab_cols + half_rate_cols);
    costing.flop_rate *= placement->tensor ? 2.5 : 1;
    costing.resident_end = placement->resident * fit->nodes;
    costing.staged_end = placement_staged(shape, placement) * fit->nodes;
    costing.spilled_end = placement_stays_from(shape, placement) * fit->nodes;
    double pass = dense_pass_seconds(job, budget, reader_threads(job, fit->cpus));
    costing.disk_limits =
        pass <= (double)job->inputs->matrix.info.read_bytes / budget->rates.input_read_bytes * 1.2;
    if (slabs_choices(fit)->input_copy) {
        fit->seconds += pass;
        pass = dense_memory_pass_seconds(job, budget, reader_threads(job, fit->cpus));
    }
    /* Unpinning takes half as long again. */
    fit->seconds += (placement->streams ? 0.5 : 1.5) * pinning_seconds(&costing);
    if (!placement->finished)
        add_factoring(&costing, pass);
    add_solving(&costing, pass);
    add_blocks(&costing);
    if (placement->durable)
        fit->output_bytes = bytes_mul(shape->panels, panel_file_of(shape, 0, 0).record_bytes);
    if (job_keeps_factors(job))
        fit->output_bytes += matrix_file_bytes(&job->inputs->matrix.info);
    fit->spilled_bytes = (uint64_t)bytes_between(
        &costing, costing.resident_end, costing.spilled_end, shape_stored_part(shape, PART_WHOLE));
}
