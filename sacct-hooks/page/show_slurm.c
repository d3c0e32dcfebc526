/* The lines of Slurm's seff, by the formulas of the installed version. */
#include "page/page.h"

#include <math.h>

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
    show_paragraph(page, STYLE_SLURM, "Job ID: %ld", run->raw_id);
    if (run_array(run, &task))
        show_paragraph(page, STYLE_SLURM, "Array Job ID: %s", run->id);
    show_paragraph(page, STYLE_SLURM, "Cluster: %s", run->cluster);
    show_paragraph(page, STYLE_SLURM, "User/Group: %s/%s", run->user, run->group);
    if (isnan(run->end))
        show_paragraph(page, STYLE_SLURM, "State: %s", run->state);
    else
        show_paragraph(page, STYLE_SLURM, "State: %s (exit code %.0f)", run->state, run->exit_code);
    if (run->cpus > 1) {
        double nodes = fmax(run->nodes, 1);
        show_paragraph(page, STYLE_SLURM, "Nodes: %.0f", nodes);
        show_paragraph(page, STYLE_SLURM, "Cores per node: %.0f", floor(run->cpus / nodes));
    } else {
        show_paragraph(page, STYLE_SLURM, "Cores: 1");
    }
}

void show_slurm_lines(const struct page *page, const struct job_run *run, bool sums_peaks)
{
    const struct step_usage *steps = &run->steps;
    put_identity(page, run);
    if (isnan(run->start)) {
        show_paragraph(page, STYLE_SLURM, "Efficiency not available for jobs %s.",
                       isnan(run->end) ? "in the PENDING state" : "that never started");
        return;
    }
    double cpu = round(run_is_active(run) ? steps->polled_cpu_seconds : steps->cpu_seconds);
    double core_seconds = run->elapsed * run->cpus;
    show_paragraph(page, STYLE_SLURM, "CPU Utilized: %s", word_clock(cpu).text);
    show_paragraph(page, STYLE_SLURM, "CPU Efficiency: %s of %s core-walltime",
                   seff_percent(cpu, core_seconds).text, word_clock(core_seconds).text);
    show_paragraph(page, STYLE_SLURM, "Job Wall-clock time: %s", word_clock(run->elapsed).text);
    show_paragraph(page, STYLE_SLURM, "Memory Utilized: %s%s", seff_size(steps->mem).text,
                   !sums_peaks && steps->tasks > 1 ? " (estimated maximum)" : "");
    struct sentence efficiency = {""};
    say(&efficiency, "%s of %s", seff_percent(steps->mem, run->mem).text, seff_size(run->mem).text);
    if (sums_peaks || steps->tasks > 1)
        say(&efficiency, " (%s/node)", seff_size(run->mem / run->nodes).text);
    show_paragraph(page, STYLE_SLURM, "Memory Efficiency: %s", efficiency.text);
}
