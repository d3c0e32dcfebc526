#include "report/advice.h"

#include "base/sizes.h"

#include <math.h>

/* Below these, a change is not worth the user's attention. */
static const double LEAST_SECONDS_SAVED = 10, LEAST_BYTES_FREED = 256 * MIB;

struct adviser {
    const struct alternatives *known;
    double seconds, disk_seconds; /* as measured, or as planned while the run is not over */
    json_t *advice;
};

static double ratio(double new, double old)
{
    return old > 0 ? new / old : 1;
}

/* Work and waiting are scaled apart, since the planner may have misjudged either speed. */
static double seconds_with(const struct adviser *adviser, struct forecast other)
{
    struct forecast own = adviser->known->own;
    if (other.seconds <= 0)
        return NAN;
    double work = ratio(other.seconds - other.disk_seconds, own.seconds - own.disk_seconds);
    double waiting = own.disk_seconds > 0 ? other.disk_seconds / own.disk_seconds
                                          : ratio(other.spilled_bytes, own.spilled_bytes);
    return (adviser->seconds - adviser->disk_seconds) * work + adviser->disk_seconds * waiting;
}

static void advise(struct adviser *adviser, const char *kind, double value, double seconds)
{
    json_array_append_new(adviser->advice,
                          json_pack("{ss so so so}", "kind", kind, "value", json_measure(value),
                                    "seconds", json_measure(seconds), "instead_of_seconds",
                                    json_measure(adviser->seconds)));
}

static void advise_on_memory(struct adviser *adviser)
{
    const struct alternatives *known = adviser->known;
    double lean = seconds_with(adviser, known->free_mem);
    double ample = seconds_with(adviser, known->ample_mem);
    bool lean_will_do = lean <= 1.15 * ample;
    double best = lean_will_do ? lean : ample;
    double bytes = lean_will_do ? known->free_mem.mem_bytes : known->ample_mem.mem_bytes;
    double freed = known->granted_bytes - known->free_mem.mem_bytes;
    if (bytes > known->own.mem_bytes && best <= 0.8 * adviser->seconds &&
        adviser->seconds - best >= LEAST_SECONDS_SAVED)
        advise(adviser, "more_mem", bytes, best);
    else if (!isnan(lean) && freed >= fmax(LEAST_BYTES_FREED, known->granted_bytes / 2))
        advise(adviser, "less_mem", known->free_mem.mem_bytes, lean);
}

static void advise_on_cpus(struct adviser *adviser, double utilization)
{
    const struct alternatives *known = adviser->known;
    double seconds = seconds_with(adviser, known->free_cpus), cpus = known->free_cpus.cpus;
    if (cpus > known->own.cpus && 1.5 * seconds <= adviser->seconds &&
        adviser->seconds - seconds >= 60 && utilization >= 0.7)
        advise(adviser, "more_cpus", cpus * known->cpus_per_core, seconds);
    else if (!isnan(seconds) && 2 * cpus <= known->own.cpus && utilization < 0.5 &&
             adviser->seconds >= LEAST_SECONDS_SAVED)
        advise(adviser, "fewer_cpus", cpus * known->cpus_per_core, seconds);
}

static void advise_on_gpus(struct adviser *adviser, const struct measured *measured)
{
    double on_cpu = seconds_with(adviser, adviser->known->no_gpu);
    if (adviser->known->idle_gpus > 0)
        advise(adviser, "fewer_gpus", measured->gpu_count, adviser->seconds);
    else if (measured_gpu_utilization(measured) < 0.25 && on_cpu < 1.5 * adviser->seconds)
        advise(adviser, "fewer_gpus", 0, on_cpu);
}

json_t *advice_json(const struct alternatives *alternatives, const struct measured *measured,
                    bool whole_run)
{
    struct adviser adviser = {alternatives, alternatives->own.seconds,
                              alternatives->own.disk_seconds, json_array()};
    if (whole_run) {
        adviser.seconds = measured->meter.seconds;
        adviser.disk_seconds = measured->meter.activity_seconds[ACTIVITY_DISK_WAIT];
    }
    advise_on_memory(&adviser);
    advise_on_cpus(&adviser, measured_cpu_utilization(measured));
    advise_on_gpus(&adviser, measured);
    return adviser.advice;
}
