/* The lines of Slurm's seff, by the formulas of the installed version. */
#include "page/page.h"

#include <math.h>
#include <stdarg.h>

PRINTF_LIKE(2) static void put(const struct page *page, const char *format, ...)
{
    struct sentence line;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line.text, sizeof line.text, format, arguments);
    va_end(arguments);
    page->paragraph(STYLE_SLURM, line.text);
}

static struct word seff_size(double bytes)
{
    struct word size = {"unknown"};
    int unit = 0;
    double value = bytes / 1024;
    for (; value >= 1024 && unit < 5; unit++)
        value /= 1024;
    if (!isnan(value))
        snprintf(size.text, sizeof size.text, "%.2f %cB", value, "KMGTPE"[unit]);
    return size;
}

static struct word seff_percent(double part, double whole)
{
    struct word percent = {"unknown"};
    if (whole > 0 && !isnan(part))
        snprintf(percent.text, sizeof percent.text, "%.2f%%", 100 * part / whole);
    return percent;
}

static void put_identity(const struct page *page, const struct job_run *run)
{
    long task;
    put(page, "Job ID: %ld", run->raw_id);
    if (run_array(run, &task))
        put(page, "Array Job ID: %s", run->id);
    put(page, "Cluster: %s", run->cluster);
    put(page, "User/Group: %s/%s", run->user, run->group);
    if (isnan(run->end))
        put(page, "State: %s", run->state);
    else
        put(page, "State: %s (exit code %.0f)", run->state, run->exit_code);
    if (run->cpus > 1) {
        double nodes = fmax(run->nodes, 1);
        put(page, "Nodes: %.0f", nodes);
        put(page, "Cores per node: %.0f", floor(run->cpus / nodes));
    } else {
        put(page, "Cores: 1");
    }
}

void show_slurm_lines(const struct page *page, const struct job_run *run, bool sums_peaks)
{
    const struct step_usage *steps = &run->steps;
    put_identity(page, run);
    if (isnan(run->start)) {
        put(page, "Efficiency not available for jobs %s.",
            isnan(run->end) ? "in the PENDING state" : "that never started");
        return;
    }
    double cpu = round(run_is_active(run) ? steps->polled_cpu_seconds : steps->cpu_seconds);
    double core_seconds = run->elapsed * run->cpus;
    put(page, "CPU Utilized: %s", word_clock(cpu).text);
    put(page, "CPU Efficiency: %s of %s core-walltime", seff_percent(cpu, core_seconds).text,
        word_clock(core_seconds).text);
    put(page, "Job Wall-clock time: %s", word_clock(run->elapsed).text);
    put(page, "Memory Utilized: %s%s", seff_size(steps->mem).text,
        !sums_peaks && steps->tasks > 1 ? " (estimated maximum)" : "");
    struct sentence efficiency = {""};
    say(&efficiency, "%s of %s", seff_percent(steps->mem, run->mem).text, seff_size(run->mem).text);
    if (sums_peaks || steps->tasks > 1)
        say(&efficiency, " (%s/node)", seff_size(run->mem / run->nodes).text);
    put(page, "Memory Efficiency: %s", efficiency.text);
}
