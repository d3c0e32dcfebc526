/* What goes to disk, to threads and to the GPU, and how long that takes. */
#include "jobs/linear/sparse/qr/qr.h"

#include "jobs/linear/sparse/qr/traversal.h"

#include <math.h>
#include <stdio.h>

/* Measured on Poisson problems: the share of gemm's rate that updates reach, and what a reflector
 * costs in its panel. */
#define CPU_EFFICIENCY 0.7
#define GPU_EFFICIENCY 0.4
#define CPU_REFLECTOR_SECONDS 2e-6
#define GPU_REFLECTOR_SECONDS 8e-6
/* Each entry of a front is zeroed, assembled and stored. */
#define ASSEMBLY_PASSES 3
/* One for the solution, two for the condition and two for a correction. */
#define SOLVING_PASSES 5

/* With smaller blocks on disk, waiting on it would be all that a run did. */
enum { LEAST_DISK_CLASS = 14, SLOTS_PER_THREAD = 2 };

static double precision_gain(const struct analysis *analysis)
{
    return element_is_double(analysis->type) ? 1 : 2;
}

static double cpu_seconds(const struct analysis *analysis, const struct budget *budget,
                          const struct front_class *class)
{
    /* One thread makes the panels, which are this share of the work. */
    double useful = fmax(1, (double)class->room.cols / (3. * (double)room_width(class->room)));
    double rate = CPU_EFFICIENCY * budget->rates.core_flops * precision_gain(analysis);
    return class->flops / (rate * fmin(qr_threads(analysis, budget->cpus), useful)) +
           class->reflectors * CPU_REFLECTOR_SECONDS;
}

static double gpu_seconds(const struct analysis *analysis, const struct budget *budget,
                          const struct front_class *class, int64_t slab_entries)
{
    const struct rates *rates = &budget->rates;
    double rate = element_is_double(analysis->type) ? rates->gpu_flops : rates->gpu_single_flops;
    double trips = 2 + 0.25 * floor((double)class->room.entries / (double)slab_entries);
    return class->flops / (GPU_EFFICIENCY * rate) + class->reflectors * GPU_REFLECTOR_SECONDS +
           trips * class->entries * (double)element_size(analysis->type) / rates->link_bytes;
}

/* The largest fronts always go, since the GPU was asked for. */
static int least_gpu_class(const struct analysis *analysis, const struct budget *budget,
                           int64_t slab_entries)
{
    const struct qr_sizes *sizes = &analysis->qr;
    int least = size_class(sizes->room.entries);
    for (int size = least - 1; size > size_class(sizes->group_room.entries); size--) {
        const struct front_class *class = &sizes->classes[size];
        if (gpu_seconds(analysis, budget, class, slab_entries) >
            cpu_seconds(analysis, budget, class))
            break;
        least = size;
    }
    return least;
}

static double compute_seconds(const struct analysis *analysis, const struct budget *budget,
                              const struct fit *fit)
{
    const struct rates *rates = &budget->rates;
    double memory_rate = fmin(budget->cpus * rates->core_memory_bytes, rates->node_memory_bytes);
    double seconds = 0, grouped = analysis->qr.group_flops;
    for (int size = 0; size < SIZE_CLASSES; size++) {
        const struct front_class *class = &analysis->qr.classes[size];
        if (class->flops <= 0)
            continue;
        double own = fit->gpus && size >= qr_choices(fit)->gpu_class
                         ? gpu_seconds(analysis, budget, class, qr_choices(fit)->slab_entries)
                         : cpu_seconds(analysis, budget, class);
        double share = qr_choices(fit)->slots ? fmax(0, fmin(grouped / class->flops, 1)) : 0;
        double threads = fmax(1, fmin(budget->cpus, 0.7 * (double)qr_choices(fit)->slots));
        grouped -= class->flops;
        seconds += own * (1 - share + share / threads) + ASSEMBLY_PASSES * class->entries *
                                                             (double)element_size(analysis->type) /
                                                             memory_rate;
    }
    return seconds;
}

static void cost(const struct job *job, const struct budget *budget, struct fit *fit)
{
    const struct analysis *analysis = job_analysis(job);
    const struct rates *rates = &budget->rates;
    double size = (double)element_size(job->type), r = (double)qr_r_bytes(analysis);
    double h = qr_stores_reflectors(job) ? (double)qr_h_bytes(analysis) : 0, waiting = 0;
    double read = (double)solve_rounds(job) * (r + h) + (SOLVING_PASSES - 1) * r;
    int64_t large = qr_choices(fit)->disk_class, spilled = analysis->qr.waiting_on_disk[large];
    bool on_disk = qr_choices(fit)->factors_on_disk;
    double held = (double)qr_choices(fit)->mirror_bytes;
    double saved = (double)solve_rounds(job) * held + (SOLVING_PASSES - 1) * fmin(held, r);
    for (int64_t class = large; spilled && class < SIZE_CLASSES; class ++)
        waiting += 0.3 * analysis->qr.classes[class].entries * size;

    fit->disk_seconds =
        (waiting + (on_disk || job_keeps_factors(job) ? r + h : 0)) / rates->scratch_write_bytes +
        (waiting + (on_disk ? read - saved : 0)) / rates->scratch_read_bytes;
    fit->spilled_bytes = (uint64_t)fmin((on_disk ? r + h : 0) + (double)spilled * size, 0x1p62);
    fit->output_bytes = job_keeps_factors(job) ? (uint64_t)(r + h) : 0;
    fit->chunks = fit->spilled_bytes ? analysis->qr.fronts : 1;
    fit->flops = analysis->flops;
    fit->seconds = analysis_seconds(job->model) + compute_seconds(analysis, budget, fit) +
                   read / rates->core_memory_bytes + fit->disk_seconds;
    snprintf(fit->method, sizeof fit->method, "multifrontal QR, %jd fronts, %s%s",
             (intmax_t)analysis->qr.fronts,
             !on_disk  ? (spilled ? "waiting fronts on disk" : "in memory")
             : spilled ? "factors and waiting fronts on disk"
                       : "factors on disk",
             fit->gpus ? ", the large ones on the GPU" : "");
}

static void fit_gpu(const struct job *job, const struct budget *budget, struct fit *fit)
{
    const struct analysis *analysis = job_analysis(job);
    struct front_room room = analysis->qr.room;
    struct budget device_only = *budget;
    device_only.host_bytes = BYTES_TOO_MANY;
    int64_t most = room.entries + room.rows * solve_block(job);
    qr_choices(fit)->slab_entries = most;
    if (!job_fits(job, fit, &device_only))
        job_grow_choice(job, fit, &device_only, &qr_choices(fit)->slab_entries,
                        min64(room.rows * room_width(room), most), most);
    qr_choices(fit)->gpu_class = least_gpu_class(analysis, budget, qr_choices(fit)->slab_entries);
}

static void fit_host(const struct job *job, const struct budget *budget, struct fit *fit)
{
    struct qr_choices *choices = qr_choices(fit);
    int64_t slots = choices->slots;
    for (int on_disk = 0; on_disk < 2; on_disk++) {
        choices->factors_on_disk = on_disk;
        choices->disk_class = SIZE_CLASSES - 1;
        if (job_fits(job, fit, budget))
            return;
    }
    /* A window can be larger than the blocks that it would send to disk. */
    choices->slots = 0;
    uint64_t held = job_needs(job, fit).host_bytes;
    choices->disk_class = LEAST_DISK_CLASS;
    int64_t least = job_needs(job, fit).host_bytes < held ? LEAST_DISK_CLASS : SIZE_CLASSES - 1;
    choices->disk_class = least;
    job_grow_choice(job, fit, budget, &qr_choices(fit)->slots, 0, slots);
    job_grow_choice(job, fit, budget, &qr_choices(fit)->disk_class, least, SIZE_CLASSES - 1);
}

void qr_fit(const struct job *job, const struct budget *budget, struct fit *fit)
{
    const struct analysis *analysis = job_analysis(job);
    *fit = (struct fit){.cpus = budget->cpus, .gpus = budget->gpus, .nodes = budget->nodes};
    qr_choices(fit)->write_rate = (int64_t)budget->rates.scratch_write_bytes;
    int threads = qr_threads(analysis, budget->cpus);
    if (threads > 1)
        qr_choices(fit)->slots =
            min64(min64(SLOTS_PER_THREAD * threads, MAX_SLOTS), analysis->qr.groups);
    if (fit->gpus)
        fit_gpu(job, budget, fit);
    fit_host(job, budget, fit);
    if (qr_choices(fit)->factors_on_disk)
        job_grow_choice(job, fit, budget, &qr_choices(fit)->mirror_bytes, 0,
                        min64(budget->host_bytes,
                              bytes_add(qr_r_bytes(analysis),
                                        qr_stores_reflectors(job) ? qr_h_bytes(analysis) : 0)));
    cost(job, budget, fit);
}
