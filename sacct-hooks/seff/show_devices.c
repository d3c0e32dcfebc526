/* A line for each GPU and each node, where there are several. */
#include "report_file.h"
#include "seff/page.h"

#include <math.h>

static void show_gpu(const struct page *page, const char *label, double utilization, double mem,
                     const char *remark)
{
    show_line(page, label, utilization, true, "%speak %s%s%s",
              isnan(utilization) ? "use unknown, " : "", word_size(mem).text, *remark ? ", " : "",
              remark);
}

static void show_own_gpus(const struct page *page, const struct run *run)
{
    json_t *cards = json_at(run->report, "measured.gpus");
    double utilization, mem;
    bool several = record_gpu(&run->record, 1, &utilization, &mem);
    for (int i = 0; record_gpu(&run->record, i, &utilization, &mem); i++) {
        struct sentence label = {""};
        const char *name = json_text_at(json_array_get(cards, i), "name");
        say(&label, "  GPU %d", i);
        if (several || *name)
            show_gpu(page, label.text, utilization, mem, name);
    }
}

static void show_jobstats_node(const struct page *page, const struct run *run, const char *name,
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
        show_gpu(page, gpu.text, json_is_number(percent) ? json_number_value(percent) / 100 : NAN,
                 json_is_number(mem) ? json_number_value(mem) : NAN, "by jobstats");
    }
}

void show_devices(const struct page *page, const struct run *run)
{
    show_own_gpus(page, run);
    bool several_nodes = json_object_size(run->jobstats) > 1;
    const char *name;
    json_t *node;
    if (several_nodes || (run->gpus > 1 && !*run->record.gpu_each))
        json_object_foreach(run->jobstats, name, node)
            show_jobstats_node(page, run, name, node, several_nodes);
}
