#include "report/measured.h"

#include "base/folder.h"

#include <math.h>
#include <string.h>

/* NVML averages over up to a second, too coarse for a shorter run than this. */
static const double NVML_LEAST_SECONDS = 5, RECENT_SECONDS = 600;

void measured_start(struct measured *measured, bool is_foreign)
{
    memset(measured, 0, sizeof *measured);
    measured->scratch_peak = NAN;
    meter_start();
    tree_start(&measured->tree, is_foreign);
    if (is_foreign)
        peers_join(&measured->peers);
    rapl_start(&measured->rapl, "/sys/class/powercap");
    page_cache_start(&measured->cache, "/proc/self/cgroup", "/sys/fs/cgroup");
}

static double stream_busy_seconds(const struct measured *measured)
{
    double busy = measured->meter.counts[COUNT_GPU_BUSY_SECONDS];
    return measured->gpu_count && busy > 0 ? busy / measured->gpu_count : NAN;
}

void measured_sample(struct measured *measured, bool is_last)
{
    bool is_foreign = measured->tree.is_foreign;
    (is_foreign ? gpus_attach_visible : gpus_attach)(&measured->gpus, measured->gpu_count);
    double before = measured->meter.seconds;
    meter_read(&measured->meter);
    tree_sample(&measured->tree);
    if (is_foreign)
        tree_sample_io(&measured->tree);
    peers_update(&measured->peers, measured->tree.peak);
    rapl_sample(&measured->rapl);
    page_cache_sample(&measured->cache);
    gpus_sample(&measured->gpus, measured->meter.seconds - before, &measured->tree, is_last);
    if (measured->scratch_dir[0])
        measured->scratch_peak =
            fmax(measured->scratch_peak, (double)folder_bytes(measured->scratch_dir));
    timeline_add(&measured->timeline,
                 (struct timeline_point){measured->meter.seconds, measured->tree.recent_peak,
                                         measured->tree.cpu_seconds,
                                         gpus_busy_seconds(&measured->gpus),
                                         stream_busy_seconds(measured), measured->meter.phase});
    measured->tree.recent_peak = 0;
}

static double share(double part, double whole)
{
    return whole > 0 && !isnan(part) ? fmin(1, part / whole) : NAN;
}

static bool goes_by_nvml(const struct measured *measured)
{
    return !isnan(gpus_busy_seconds(&measured->gpus)) &&
           (measured->meter.seconds >= NVML_LEAST_SECONDS || isnan(stream_busy_seconds(measured)));
}

double measured_cpu_utilization(const struct measured *measured)
{
    return share(measured->tree.cpu_seconds, measured->meter.seconds * measured->cpus);
}

double measured_gpu_utilization(const struct measured *measured)
{
    bool nvml = goes_by_nvml(measured);
    return share(nvml ? gpus_busy_seconds(&measured->gpus) : stream_busy_seconds(measured),
                 measured->meter.seconds);
}

static void put_times(json_t *json, const struct meter_reading *meter)
{
    static const char *const NAMES[ACTIVITY_COUNT] = {
        [ACTIVITY_OTHER] = "other",         [ACTIVITY_PARSE] = "parse",
        [ACTIVITY_COMPUTE] = "compute",     [ACTIVITY_DISK_WAIT] = "disk_wait",
        [ACTIVITY_COPY_WAIT] = "copy_wait", [ACTIVITY_COMMUNICATION] = "communication"};
    json_t *split = json_object(), *phases = json_object();
    for (int i = 0; i < ACTIVITY_COUNT; i++)
        json_set_measure(split, NAMES[i], meter->activity_seconds[i]);
    for (int i = 0; i < meter->phase_count; i++)
        json_set_measure(phases, meter->phases[i].name, meter->phases[i].seconds);
    json_object_set_new(json, "time", split);
    json_object_set_new(json, "phases", phases);
}

static void put_work(json_t *json, const struct measured *measured)
{
    const double *counts = measured->meter.counts;
    double flops = counts[COUNT_FLOPS] > 0 ? counts[COUNT_FLOPS] : NAN;
    json_set_measure(json, "flops", flops);
    json_set_measure(json, "flop_rate", round(flops / measured->meter.seconds));
    json_set_measure(json, "peak_flop_rate",
                     measured->peak_flop_rate > 0 ? measured->peak_flop_rate : NAN);
    json_set_measure(json, "disk_read_bytes", counts[COUNT_DISK_READ]);
    json_set_measure(json, "disk_written_bytes", counts[COUNT_DISK_WRITTEN]);
    json_set_measure(json, "to_gpu_bytes", counts[COUNT_TO_DEVICE]);
    json_set_measure(json, "from_gpu_bytes", counts[COUNT_FROM_DEVICE]);
    json_set_measure(json, "scratch_peak_bytes", measured->scratch_peak);
}

static void put_io(json_t *json, const struct tree *tree)
{
    static const char *const NAMES[IO_COUNTERS] = {[IO_DISK_READ] = "disk_read_bytes",
                                                   [IO_DISK_WRITTEN] = "disk_written_bytes",
                                                   [IO_READ] = "read_bytes",
                                                   [IO_WRITTEN] = "written_bytes"};
    for (int i = 0; i < IO_COUNTERS; i++)
        json_set_measure(json, NAMES[i], tree->io[i] < 0 ? 0 : tree->io[i]);
}

/* Over the last few minutes, where the mean over the run would hide a card that has gone idle. */
static double recent_gpu_utilization(const struct measured *measured)
{
    const struct timeline *timeline = &measured->timeline;
    if (!goes_by_nvml(measured) || timeline->count < 2)
        return NAN;
    const struct timeline_point *last = &timeline->points[timeline->count - 1], *first = last - 1;
    while (first > timeline->points && last->seconds - first->seconds < RECENT_SECONDS)
        first--;
    return share(last->nvml_busy_seconds - fmax(first->nvml_busy_seconds, 0),
                 last->seconds - first->seconds);
}

static void put_gpus(json_t *json, const struct measured *measured)
{
    json_t *cards = json_array();
    double mem_peak = NAN, mem_total = NAN, joules = measured->gpus.count ? 0 : NAN;
    for (int i = 0; i < measured->gpus.count; i++) {
        const struct gpu_usage *card = &measured->gpus.cards[i];
        json_t *entry = json_pack("{so ss ss}", "name", json_text(card->name), "uuid", card->uuid,
                                  "mem_scope", card->mem_is_own ? "process" : "card");
        json_set_measure(entry, "utilization", share(card->busy_seconds, measured->meter.seconds));
        json_set_measure(entry, "mem_peak_bytes", card->mem_peak);
        json_set_measure(entry, "mem_total_bytes", card->mem_total);
        json_set_measure(entry, "energy_joules", card->joules);
        json_array_append_new(cards, entry);
        mem_peak = fmax(mem_peak, card->mem_peak);
        mem_total = fmin(mem_total, card->mem_total);
        joules += card->joules;
    }
    double utilization = measured_gpu_utilization(measured);
    const char *source = goes_by_nvml(measured) ? "nvml" : "streams";
    json_set_measure(json, "gpu_utilization", utilization);
    json_object_set_new(json, "gpu_source", json_text(isnan(utilization) ? NULL : source));
    json_set_measure(json, "gpu_recent_utilization", recent_gpu_utilization(measured));
    json_set_measure(json, "gpu_mem_peak_bytes", mem_peak);
    json_set_measure(json, "gpu_mem_total_bytes", mem_total);
    json_set_measure(json, "gpu_energy_joules", joules);
    json_object_set_new(json, "gpus", cards);
}

static json_t *timeline_json(const struct measured *measured)
{
    json_t *json = json_array();
    struct timeline_point before = {0};
    bool nvml = goes_by_nvml(measured), has_gpu = !isnan(measured_gpu_utilization(measured));
    for (int i = 0; i < measured->timeline.count; i++) {
        struct timeline_point now = measured->timeline.points[i];
        double span = now.seconds - before.seconds;
        double busy = nvml ? fmax(now.nvml_busy_seconds, 0) - fmax(before.nvml_busy_seconds, 0)
                           : fmax(now.stream_busy_seconds, 0) - fmax(before.stream_busy_seconds, 0);
        json_t *point = json_pack("{ss?}", "phase", now.phase);
        json_set_measure(point, "seconds", now.seconds);
        json_set_measure(point, "mem_bytes", now.mem_bytes);
        json_set_measure(point, "cpu",
                         share(now.cpu_seconds - before.cpu_seconds, span * measured->cpus));
        json_set_measure(point, "gpu", has_gpu ? share(busy, span) : NAN);
        json_array_append_new(json, point);
        before = now;
    }
    return json;
}

json_t *measured_json(const struct measured *measured)
{
    json_t *json = json_object();
    json_set_measure(json, "seconds", measured->meter.seconds);
    if (!measured->tree.is_foreign)
        put_times(json, &measured->meter);
    json_set_measure(json, "mem_peak_bytes", measured->tree.peak > 0 ? measured->tree.peak : NAN);
    if (measured->peers.were_seen && measured->peers.peak > 0)
        json_set_measure(json, "joint_mem_peak_bytes", measured->peers.peak);
    json_set_measure(json, "mem_limit_bytes", measured->mem_limit > 0 ? measured->mem_limit : NAN);
    json_set_measure(json, "page_cache_peak_bytes", measured->cache.peak);
    json_set_measure(json, "cpu_seconds", measured->tree.cpu_seconds);
    json_set_measure(json, "cpu_utilization", measured_cpu_utilization(measured));
    json_set_measure(json, "cpu_energy_joules", measured->rapl.joules);
    if (measured->tree.is_foreign)
        put_io(json, &measured->tree);
    else
        put_work(json, measured);
    put_gpus(json, measured);
    json_set_measure(json, "metering_cpu_seconds", measured->own_cpu_seconds);
    json_object_set_new(json, "timeline", timeline_json(measured));
    return json;
}
