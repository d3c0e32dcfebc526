#include "base/json.h"
#include "judge/enough.h"
#include "judge/judge.h"
#include "page/page.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void show_fact(const struct page *page, const char *label, const char *text)
{
    if (*text)
        show_line(page, label, NAN, false, "%s", text);
}

/* Adds to a list; `format` has one %s, and nothing is added when `value` is unknown. */
static void list(struct sentence *sentence, const char *format, double value,
                 struct word (*word)(double))
{
    if (isnan(value))
        return;
    say(sentence, "%s", sentence->text[0] ? ", " : "");
    say(sentence, format, word(value).text);
}

static void show_identity(const struct page *page, const struct job_run *run)
{
    const struct record *record = &run->record;
    struct sentence job = {""}, part = {""};
    show_fact(page, "Name", run->name);
    show_fact(page, "Comment", run->comment);
    if (run->count > 1)
        say(&part, "%d of %d, from %s", run->number, run->count, word_date(run->start).text);
    else if (record->restart > 0)
        say(&part, "restart %.0f", record->restart);
    show_fact(page, "Run", part.text);
    show_fact(page, "Het job", run->in_slurm && strchr(run->id, '+') ? run->id : "");
    say(&job, "%s", record->job);
    if (record->rows >= 0 && record->cols >= 0)
        say(&job, " of %.0f x %.0f, %s, on %s", record->rows, record->cols, record->type,
            record->gpus > 0 ? word_count(record->gpus, "GPU").text
                             : word_count(record->cpus, "core").text);
    json_t *command = json_at(run->report, "command");
    for (size_t i = 0; i < json_array_size(command); i++) {
        const char *word = json_string_value(json_array_get(command, i));
        say(&job, "%s %s", i ? "" : " --", word ? word : "");
    }
    if (!strcmp(record->partial, "commands"))
        say(&job, "; one of several commands");
    else if (*record->partial)
        say(&job, "; some of the job's %s were not measured", record->partial);
    else if (record->nodes > 1)
        say(&job, " in each of %.0f nodes", record->nodes);
    if (*record->user_set)
        say(&job, strcmp(record->user_set, "none") ? "; the user set %s" : "; the user set nothing",
            record->user_set);
    show_fact(page, "matfit", job.text);
    show_fact(page, "Reached", progress_of(run).text);
    show_fact(page, "Message", json_text_at(run->report, "message"));
}

static void show_figure(const struct page *page, const char *label, double share, bool judged,
                        struct figure figure, struct sentence text)
{
    if (isnan(figure.value))
        show_fact(page, label, "unknown");
    else
        show_line(page, label, share, judged, "%s (%s)", text.text, figure.source);
}

static void show_use(const struct page *page, const struct job_run *run)
{
    const struct record *record = &run->record;
    struct sentence cpu = {""}, mem = {""}, gpu = {""}, gpu_mem = {""};
    say(&cpu, "%s of CPU time on %s", word_time(run->cpu_seconds.value).text,
        word_count(run_cores(run), "core").text);
    show_figure(page, "CPU", run->efficiency[RESOURCE_CPU], !cpus_were_forced(run),
                run->cpu_seconds, cpu);
    say(&mem, "peak %s", word_size(run->mem_peak.value).text);
    if (!isnan(run->mem))
        say(&mem, " of %s", word_size(run->mem).text);
    if (!strcmp(run->mem_peak.source, "Slurm") && run->mem_peak.value > 1.1 * run->steps.mem)
        say(&mem, ", in steps that overlap");
    list(&mem, "planned %s", record->mem_plan * fmax(record->nodes, 1), word_size);
    list(&mem, "page cache %s besides", record->page_cache, word_size);
    double planned_share = run->mem_peak.value / record->mem_plan;
    show_figure(page, "Memory", isnan(run->mem) ? planned_share : run->efficiency[RESOURCE_MEM],
                true, run->mem_peak, mem);
    if (run->steps.tasks > 1 && run->steps.largest_task > 1.1 * run->steps.mem / run->steps.tasks)
        show_line(page, "Imbalance", NAN, false, "the largest of %.0f tasks used %s, the mean %s",
                  run->steps.tasks, word_size(run->steps.largest_task).text,
                  word_size(run->steps.mem / run->steps.tasks).text);
    if (!(run->gpus > 0) && !(record->gpus > 0) && isnan(run->gpu_utilization.value))
        return;
    say(&gpu, "busy share of %s", word_count(fmax(run->gpus, record->gpus), "GPU").text);
    show_figure(page, "GPU", run->efficiency[RESOURCE_GPU], true, run->gpu_utilization, gpu);
    say(&gpu_mem, "peak %s", word_size(run->gpu_mem_peak.value).text);
    if (record->gpu_mem_total > 0)
        say(&gpu_mem, " of %s", word_size(record->gpu_mem_total).text);
    list(&gpu_mem, "planned %s", record->gpu_mem_plan, word_size);
    show_figure(page, "GPU memory", run->gpu_mem_peak.value / record->gpu_mem_total, false,
                run->gpu_mem_peak, gpu_mem);
}

static void show_time(const struct page *page, const struct job_run *run)
{
    const struct record *record = &run->record;
    struct sentence time = {""};
    say(&time, "%s", word_time(run->elapsed).text);
    if (run->time_limit > 0)
        say(&time, " of %s", word_time(run->time_limit).text);
    if (run->has_record && !run_is_all_matfit(run))
        list(&time, "%s of it recorded by matfit", record->seconds, word_time);
    list(&time, "planned %s", record->planned_seconds, word_time);
    show_line(page, "Time", run->time_limit > 0 ? run->elapsed / run->time_limit : NAN, false, "%s",
              time.text);
    for (int part = 0; part < TIME_PARTS && record->seconds > 0; part++) {
        struct sentence label = {"  "};
        say(&label, "%s", TIME_PART_NAMES[part]);
        if (record->time[part] > 0)
            show_line(page, label.text, record->time[part] / record->seconds, false, "%s",
                      word_time(record->time[part]).text);
    }
    struct sentence phases = {""};
    const char *name;
    json_t *seconds;
    json_object_foreach(json_at(run->report, "measured.phases"), name, seconds)
        say(&phases, "%s%s %s", phases.text[0] ? ", " : "", name,
            word_time(json_number_or_nan(seconds)).text);
    show_fact(page, "Phases", phases.text);
}

static void show_work(const struct page *page, const struct record *record)
{
    struct sentence rate = {""}, disk = {""}, calls = {""}, copies = {""}, energy = {""};
    list(&rate, "%s GFLOP/s", record->flop_rate * 1e-9, word_amount);
    if (rate.text[0] && record->peak_flop_rate > 0)
        show_line(page, "Flop rate", record->flop_rate / record->peak_flop_rate, false,
                  "%s, where the planner rates its %s at %s", rate.text,
                  record->gpus > 0 ? "GPUs" : "cores",
                  word_amount(record->peak_flop_rate * 1e-9).text);
    else if (strcmp(record->job, "measure"))
        show_fact(page, "Flop rate", rate.text[0] ? rate.text : "unknown");
    list(&disk, "read %s", record->disk_read, word_size);
    list(&disk, "wrote %s", record->disk_written, word_size);
    list(&disk, "scratch peak %s", record->scratch, word_size);
    show_fact(page, "Disk", disk.text);
    list(&calls, "read %s", record->io_read, word_size);
    list(&calls, "wrote %s", record->io_written, word_size);
    show_fact(page, "Files and pipes", calls.text);
    list(&copies, "%s to the GPU", record->to_gpu, word_size);
    list(&copies, "%s back", record->from_gpu, word_size);
    show_fact(page, "Copies", copies.text);
    list(&energy, "GPUs %s Wh (NVML)", record->gpu_joules / 3600, word_amount);
    list(&energy, "the whole node's CPUs %s Wh (RAPL)", record->cpu_joules / 3600, word_amount);
    show_fact(page, "Energy", energy.text[0] ? energy.text : "unknown");
}

static void show_idle(const struct page *page, const struct job_run *run)
{
    struct sentence idle = {""};
    list(&idle, "%s core-hours", run->idle_hours[RESOURCE_CPU], word_amount);
    list(&idle, "%s GiB-hours", run->idle_hours[RESOURCE_MEM], word_amount);
    list(&idle, "%s GPU-hours", run->idle_hours[RESOURCE_GPU], word_amount);
    show_fact(page, "Left idle", idle.text[0] ? idle.text : "unknown");
}

static void show_advice(const struct page *page, const struct job_run *run,
                        const struct advice *advice)
{
    if (advice->count)
        page->paragraph(STYLE_HEADING, "Advice");
    for (int i = 0; i < advice->count; i++)
        page->paragraph(STYLE_ADVICE, advice->items[i].text);
    char *command = resubmit_command(run);
    if (command) {
        page->paragraph(STYLE_HEADING,
                        strstr(command, " --wrap ")
                            ? "Resubmit with (check where --wrap ends: Slurm keeps no quotes)"
                            : "Resubmit with");
        page->paragraph(STYLE_COMMAND, command);
    }
    free(command);
}

void show_run(const struct page *page, const struct review *review, const struct job_run *run)
{
    struct advice advice;
    advice_for(&advice, run);
    page->open_run(run, run == review->runs.items);
    if (run->in_slurm && page->slurm_first)
        show_slurm_lines(page, run, review->sums_peaks);
    page->paragraph(run->ending > ENDING_REQUEUED ? STYLE_BAD : STYLE_GOOD,
                    verdict_of(run, true).text);
    if (!page->slurm_first)
        show_advice(page, run, &advice);
    if (page->has_charts)
        html_charts(run);
    show_identity(page, run);
    if (!isnan(run->start)) {
        show_use(page, run);
        show_devices(page, run);
        show_time(page, run);
        if (run->has_record)
            show_work(page, &run->record);
        show_idle(page, run);
    }
    if (page->slurm_first)
        show_advice(page, run, &advice);
    else if (run->in_slurm)
        show_slurm_lines(page, run, review->sums_peaks);
}
