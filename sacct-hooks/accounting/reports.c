/* Matching report files to runs. */
#include "accounting/review.h"
#include "base/paths.h"
#include "base/status.h"
#include "report_file.h"

#include <dirent.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* A work folder may be a whole home, so the search is shallow and short. */
enum { SEARCH_DEPTH = 3, SEARCH_ENTRIES = 2000, LINE_BYTES = 4 * PATH_MAX };

static bool belongs_to(const json_t *report, const struct job_run *run)
{
    double started = json_number_at(report, "started");
    const char *cluster = json_text_at(report, "slurm.cluster");
    if (!run->in_slurm || strtol(json_text_at(report, "slurm.job_id"), NULL, 10) != run->raw_id ||
        (*cluster && strcasecmp(cluster, run->cluster)))
        return false;
    if (run->has_record && !run_is_active(run))
        return started == run->record.started;
    return run->count == 1 || json_number_at(report, "restart") == run->number - 1;
}

static void adopt(struct review *review, struct job_run *run, json_t *report)
{
    char *line = review_keep(review, malloc(LINE_BYTES));
    json_decref(run->report);
    run_adopt_report(run, report, line, line ? LINE_BYTES : 0);
}

static bool try_folder(struct review *review, struct job_run *run, const char *folder)
{
    char path[PATH_MAX];
    json_t *report = NULL;
    bool had_failed = *failure_message();
    if (!path_join(path, folder, "report.json") && !report_load(&report, path) &&
        belongs_to(report, run))
        adopt(review, run, json_incref(report));
    json_decref(report);
    if (!had_failed)
        failure_clear();
    return run->report;
}

static bool search_at_depth(struct review *review, struct job_run *run, const char *folder,
                            int depth, int *entries_left)
{
    if (!depth)
        return try_folder(review, run, folder);
    DIR *listing = opendir(folder);
    if (!listing)
        return false;
    for (struct dirent *entry; !run->report && --*entries_left > 0 && (entry = readdir(listing));) {
        char path[PATH_MAX];
        if (entry->d_name[0] != '.' && entry->d_type != DT_REG &&
            snprintf(path, sizeof path, "%s/%s", folder, entry->d_name) < PATH_MAX)
            search_at_depth(review, run, path, depth - 1, entries_left);
    }
    closedir(listing);
    return run->report;
}

void reports_find(struct review *review, struct job_run *run, bool search)
{
    char folder[PATH_MAX];
    if (record_output(&run->record, folder))
        try_folder(review, run, folder);
    int entries_left = search && !run->has_record && *run->work_dir ? SEARCH_ENTRIES : 0;
    for (int depth = 0; entries_left > 0 && depth <= SEARCH_DEPTH; depth++)
        if (search_at_depth(review, run, run->work_dir, depth, &entries_left))
            break;
}

static void describe_from_report(struct job_run *run, const char *path)
{
    const struct record *record = &run->record;
    double nodes = fmax(record->nodes, 1);
    run->id = *json_text_at(run->report, "slurm.job_id") ? json_text_at(run->report, "slurm.job_id")
                                                         : path;
    run->cluster = json_text_at(run->report, "slurm.cluster");
    run->node_list = json_text_at(run->report, "host");
    run->state = record->state;
    /* Of this command alone, like its other figures. */
    if (json_at(run->report, "measured.joint_mem_peak_bytes"))
        run->record.mem_peak = json_number_at(run->report, "measured.mem_peak_bytes");
    run->exit_code = record->exit_code;
    run->start = record->started;
    run->elapsed = record->seconds;
    run->end = record->started + record->seconds;
    run->nodes = nodes;
    run->cpus = round(fmax(record->cpus, json_number_at(run->report, "allocation.cpus")) * nodes);
    run->gpus = fmax(record->gpus, json_number_at(run->report, "allocation.gpus")) * nodes;
    run->signal = json_number_at(run->report, "result.signal");
    double limit = json_number_at(run->report, "measured.mem_limit_bytes");
    run->mem = limit > 0 && limit < 0x1p60 ? limit * nodes : NAN;
}

int reports_add(struct review *review, const char *name)
{
    char path[PATH_MAX];
    struct stat file;
    bool exists = !stat(name, &file);
    if (!exists && errno == ENOENT)
        return fail(STATUS_INPUT, "'%s' is neither a job id, like 12, 12_3 or 12+1, nor a file",
                    name);
    bool is_folder = exists && S_ISDIR(file.st_mode);
    if (is_folder)
        TRY(path_join(path, name, "report.json"));
    json_t *report;
    TRY(report_load(&report, is_folder ? path : name));
    for (size_t i = 0; i < review->runs.count; i++)
        if (belongs_to(report, &review->runs.items[i])) {
            adopt(review, &review->runs.items[i], report);
            return STATUS_OK;
        }
    struct job_run *run = runs_add(&review->runs);
    if (!run) {
        json_decref(report);
        return fail_errno(STATUS_SYSTEM, "cannot hold %s", name);
    }
    adopt(review, run, report);
    describe_from_report(run, name);
    return STATUS_OK;
}
