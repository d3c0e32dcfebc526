/* A site hook: the report on its standard input, in Prometheus's textfile format. */
#include "base/file.h"
#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"
#include "report_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char USAGE[] = "Usage: matfit-prometheus [FOLDER] < report.json\n"
                            "Writes a report's figures to FOLDER/matfit-JOBID.prom for "
                            "node_exporter's textfile collector,\n"
                            "or to standard output. List it under `hooks` in the site file.\n";

/* With a label, the source is an object or an array, and each member a series. */
static const struct metric {
    const char *name, *help, *source, *label, *member;
} METRICS[] = {
    {"start_time_seconds", "When the run started.", "started", NULL, NULL},
    {"exit_code", "The run's exit code, once it has ended.", "exit_code", NULL, NULL},
    {"restarts", "How often the job has been requeued.", "restart", NULL, NULL},
    {"elapsed_seconds", "Wall time so far.", "measured.seconds", NULL, NULL},
    {"planned_seconds", "Predicted wall time.", "plan.seconds", NULL, NULL},
    {"activity_seconds", "Wall time by activity.", "measured.time", "activity", NULL},
    {"phase_seconds", "Wall time by phase.", "measured.phases", "phase", NULL},
    {"phase_progress_ratio", "Progress through the phase.", "progress.fraction", NULL, NULL},
    {"memory_planned_bytes", "Planned memory on a node.", "plan.mem_bytes", NULL, NULL},
    {"memory_peak_bytes", "Peak memory without page cache.", "measured.mem_peak_bytes", NULL, NULL},
    {"memory_limit_bytes", "The allocation's memory.", "measured.mem_limit_bytes", NULL, NULL},
    {"page_cache_peak_bytes", "Peak page cache.", "measured.page_cache_peak_bytes", NULL, NULL},
    {"cpus", "Cores in the plan.", "plan.cpus", NULL, NULL},
    {"cpu_utilization_ratio", "Busy share of the cores.", "measured.cpu_utilization", NULL, NULL},
    {"cpu_energy_joules", "Energy of the node's CPUs.", "measured.cpu_energy_joules", NULL, NULL},
    {"flops_per_second", "Achieved flop rate.", "measured.flop_rate", NULL, NULL},
    {"disk_read_bytes", "Read from disk.", "measured.disk_read_bytes", NULL, NULL},
    {"disk_written_bytes", "Written to disk.", "measured.disk_written_bytes", NULL, NULL},
    {"scratch_peak_bytes", "Peak size of scratch.", "measured.scratch_peak_bytes", NULL, NULL},
    {"gpus", "GPUs in the plan.", "plan.gpus", NULL, NULL},
    {"gpu_utilization_ratio", "Busy share of a GPU.", "measured.gpus", "gpu", "utilization"},
    {"gpu_memory_peak_bytes", "Peak memory on a GPU.", "measured.gpus", "gpu", "mem_peak_bytes"},
    {"gpu_energy_joules", "Energy of a GPU.", "measured.gpus", "gpu", "energy_joules"},
};

struct exposition {
    FILE *to;
    const json_t *report;
    const char *id;
    const struct metric *announced;
};

static void put_label(FILE *to, const char *before, const char *name, const char *value)
{
    fprintf(to, "%s%s=\"", before, name);
    for (; *value; value++)
        fprintf(to, strchr("\\\"\n", *value) ? "\\%c" : "%c", *value == '\n' ? 'n' : *value);
    fputc('"', to);
}

/* What was not measured has no series. "job" is Prometheus's own label. */
static void put_sample(struct exposition *out, const struct metric *metric, const char *label,
                       double value)
{
    if (isnan(value))
        return;
    if (out->announced != metric)
        fprintf(out->to, "# HELP matfit_%s %s\n# TYPE matfit_%s gauge\n", metric->name,
                metric->help, metric->name);
    out->announced = metric;
    fprintf(out->to, "matfit_%s", metric->name);
    put_label(out->to, "{", "jobid", out->id);
    put_label(out->to, ",", "kind", json_text_at(out->report, "job"));
    if (label)
        put_label(out->to, ",", metric->label, label);
    fprintf(out->to, "} %.15g\n", value);
}

static void put_metrics(struct exposition *out)
{
    static const struct metric STATE = {"state", "The run's state.", NULL, "state", NULL};
    put_sample(out, &STATE, json_text_at(out->report, "status"), 1);
    for (const struct metric *metric = METRICS; metric < METRICS + COUNT_OF(METRICS); metric++) {
        json_t *source = json_at(out->report, metric->source), *member;
        const char *key;
        char number[24];
        if (!metric->label)
            put_sample(out, metric, NULL, json_number_at(out->report, metric->source));
        else if (!metric->member)
            json_object_foreach(source, key, member)
                put_sample(out, metric, key, json_number_or_nan(member));
        for (size_t i = 0; metric->member && i < json_array_size(source); i++) {
            snprintf(number, sizeof number, "%zu", i);
            put_sample(out, metric, number,
                       json_number_at(json_array_get(source, i), metric->member));
        }
    }
}

static int publish(const json_t *report, const char *folder)
{
    char id[48], name[64], path[PATH_MAX], *text = NULL;
    long job = strtol(json_text_at(report, "slurm.job_id"), NULL, 10);
    /* Outside Slurm, a run is known by its process. */
    snprintf(id, sizeof id, job ? "%.0f" : "pid%.0f",
             job ? (double)job : json_number_at(report, "pid"));
    snprintf(name, sizeof name, "matfit-%s.prom", id);
    size_t length = 0;
    struct exposition out = {folder ? open_memstream(&text, &length) : stdout, report, id, NULL};
    if (out.to)
        put_metrics(&out);
    int status = out.to && !fclose(out.to) ? STATUS_OK
                                           : fail_errno(STATUS_SYSTEM, "cannot write the metrics");
    /* node_exporter is another user. */
    umask(S_IWGRP | S_IWOTH);
    if (!status && folder && !(status = path_join(path, folder, name)))
        status = file_replace(path, text, length);
    free(text);
    return status;
}

int main(int argc, char **argv)
{
    if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
        bool asked = !strcmp(argv[1], "--help");
        fputs(USAGE, asked ? stdout : stderr);
        return asked ? STATUS_OK : STATUS_INPUT;
    }
    json_t *report;
    int status = report_load(&report, NULL);
    if (!status)
        status = publish(report, argv[1]);
    if (status)
        fprintf(stderr, "matfit-prometheus: %s\n", failure_message());
    json_decref(report);
    return status;
}
