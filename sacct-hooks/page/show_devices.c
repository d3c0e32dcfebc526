/* A line for each GPU and each node, where there are several. */
#include "base/json.h"
#include "page/page.h"

#include <math.h>

static void show_gpu(const struct page *page, const char *label, double utilization, double mem,
                     const char *name, const char *source)
{
    show_line(page, label, utilization, true, "%speak %s%s%s (%s)",
              isnan(utilization) ? "use unknown, " : "", word_size(mem).text, *name ? ", " : "",
              name, source);
}

static void show_own_gpus(const struct page *page, const struct job_run *run)
{
    json_t *cards = json_at(run->report, "measured.gpus");
    struct record_part gpu;
    bool several = record_part(&gpu, run->record.gpu_each, 1);
    for (int i = 0; record_part(&gpu, run->record.gpu_each, i); i++) {
        struct sentence label = {""};
        const char *name = json_text_at(json_array_get(cards, i), "name");
        say(&label, "  GPU %d", i);
        if (several)
            show_gpu(page, label.text, gpu.utilization, gpu.mem_peak, name, "NVML");
        else if (*name)
            show_line(page, label.text, NAN, false, "%s", name);
    }
}

static void show_own_nodes(const struct page *page, const struct job_run *run)
{
    json_t *nodes = json_at(run->report, "measured.nodes");
    if (!isnan(run->record.imbalance))
        show_line(page, "Node imbalance", run->record.imbalance, false,
                  "less work on the mean node than on the busiest");
    struct record_part node;
    for (int i = 0; record_part(&node, run->record.node_each, i); i++) {
        struct sentence label = {""};
        const char *host = json_text_at(json_array_get(nodes, i), "host");
        if (*host)
            say(&label, "  %s", host);
        else
            say(&label, "  node %d", i);
        if (isnan(node.utilization))
            show_line(page, label.text, NAN, false, "unknown");
        else if (!run_is_planned(run))
            show_line(page, label.text, node.utilization, true, "of its cores; peak %s",
                      word_size(node.mem_peak).text);
        else
            show_line(page, label.text, node.utilization, true,
                      "of its cores; peak %s; communicating %s of the time",
                      word_size(node.mem_peak).text, word_percent(node.communication).text);
    }
}

static void show_jobstats_node(const struct page *page, const struct job_run *run, const char *name,
                               json_t *node, bool with_node)
{
    struct sentence label = {""};
    say(&label, "  %s", name);
    double core_seconds = json_number_at(node, "cpus") * run->elapsed;
    if (with_node)
        show_line(page, label.text, json_number_at(node, "total_time") / core_seconds, true,
                  "of its cores; memory %s of %s (jobstats)",
                  word_size(json_number_at(node, "used_memory")).text,
                  word_size(json_number_at(node, "total_memory")).text);
    const char *index;
    json_t *percent;
    json_object_foreach(json_at(node, "gpu_utilization"), index, percent)
    {
        struct sentence gpu = label;
        say(&gpu, " GPU %s", index);
        json_t *mem = json_object_get(json_at(node, "gpu_used_memory"), index);
        show_gpu(page, gpu.text, json_number_or_nan(percent) / 100, json_number_or_nan(mem), "",
                 "jobstats");
    }
}

void show_devices(const struct page *page, const struct job_run *run)
{
    show_own_gpus(page, run);
    show_own_nodes(page, run);
    bool several_nodes = json_object_size(run->jobstats) > 1 && !*run->record.node_each;
    const char *name;
    json_t *node;
    if (several_nodes || (run->gpus > 1 && !*run->record.gpu_each))
        json_object_foreach(run->jobstats, name, node)
            show_jobstats_node(page, run, name, node, several_nodes);
}
