#include "report/report.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/json.h"
#include "base/paths.h"
#include "base/status.h"
#include "plan/site.h"
#include "report/conclusion.h"
#include "report/data.h"
#include "report/hooks.h"
#include "report/nodes.h"
#include "report/progress.h"
#include "report/seal.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

_Static_assert((int)MAX_HOOKS < (int)HOOKS_CAPACITY, "the site's hooks and the record's must fit");

/* Seconds. Sampling starts fast, for short runs, and slows further wherever it proves costly. */
static const double FIRST_SAMPLE_GAP = 0.05, SAMPLE_GAP = 0.25, SAMPLING_SHARE = 0.003;
static const double LEAST_LOOK_GAP = 0.02;
/* Each record takes the controller's write locks: they come at 0, 3, 12, 39, 120, 363 s, ... */
static const double UNPLANNED_RECORD = 1, FIRST_RECORD_GAP = 3, RECORD_BACKOFF = 3;
static const double LEAST_FILE_GAP = 2, LONGEST_FILE_GAP = 60;
static const double DEFAULT_RECORD_INTERVAL = 600, DEFAULT_HOOK_TIMEOUT = 10;

/* `calls` orders the public functions; `lock` guards what they share with the sampler. */
static pthread_mutex_t calls = PTHREAD_MUTEX_INITIALIZER, lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t wake = PTHREAD_COND_INITIALIZER;

static struct {
    bool started, sampling, overran;
    pthread_t sampler;
    struct report_data data;
    struct progress_bar progress;
    struct hooks hooks;
    char record_program[PATH_MAX], *record_command[2];
    double next_record, record_gap, record_interval;
    double file_seconds; /* when report.json was last written, and in what phase */
    const char *file_phase;
    char *final_text;
    /* Empty until there is an output folder. */
    char path[PATH_MAX], partial[PATH_MAX], earlier_path[PATH_MAX];
} report;

/* A measured command may write a report.json of its own into the same folder. */
static bool holds_commands_file(void)
{
    return report.data.setup.command && !access(report.path, F_OK) && !seal_is_intact(report.path);
}

/* Not file_replace: a failure here is not the job's, and must not become its message. */
static void write_interim(const char *text)
{
    /* The command's own report.json stays in place while it runs. */
    if (holds_commands_file())
        return;
    unlink(report.partial);
    FILE *file = fopen(report.partial, "wxe");
    if (!file)
        return;
    bool written = fputs(text, file) >= 0;
    if (fclose(file) || !written || rename(report.partial, report.path))
        unlink(report.partial);
}

static bool record_due(void)
{
    const struct report_data *data = &report.data;
    double seconds = data->measured.meter.seconds;
    double planned = data->plan ? data->alternatives.own.mem_bytes : 0.9 * data->measured.mem_limit;
    if (!hooks_idle(&report.hooks, false) || (!data->plan && seconds < UNPLANNED_RECORD))
        return false;
    /* A job over its planned memory may be killed soon, so its record is sent early. */
    if (planned > 0 && data->measured.tree.peak > planned && !report.overran)
        return report.overran = true;
    return seconds >= report.next_record;
}

static void schedule_record(double seconds)
{
    double gap = fmin(report.record_gap, report.record_interval);
    report.next_record = gap > 0 ? seconds + gap : INFINITY;
    report.record_gap = gap * RECORD_BACKOFF;
}

/* report.json is written more often than the record, since it costs the controller nothing. */
static void publish_interim(void)
{
    const struct meter_reading *meter = &report.data.measured.meter;
    double age = meter->seconds - report.file_seconds;
    double file_gap = meter->phase == report.file_phase
                          ? fmin(fmax(meter->seconds / 4, LEAST_FILE_GAP), LONGEST_FILE_GAP)
                          : LEAST_FILE_GAP;
    bool to_hooks = record_due(), to_file = report.path[0] && (to_hooks || age >= file_gap);
    char *text = to_hooks || to_file ? report_data_text(&report.data, RUN_RUNNING, 0, NULL) : NULL;
    if (text && to_hooks) {
        hooks_run(&report.hooks, text);
        schedule_record(meter->seconds);
    }
    if (text && to_file) {
        write_interim(text);
        report.file_seconds = meter->seconds;
        report.file_phase = meter->phase;
    }
    free(text);
}

static void pause_sampler(double seconds)
{
    double whole, fraction = modf(meter_now() + seconds, &whole);
    struct timespec until = {(time_t)whole, (long)(fraction * 1e9)};
    pthread_cond_timedwait(&wake, &lock, &until);
}

/* A command's processes may come and go between two samples, so its memory is looked at oftener.
 * `cost` is a guess at the first look's. */
static void wait_for_next_sample(double seconds, double cost)
{
    struct tree *tree = &report.data.measured.tree;
    double until = meter_now() + seconds, cpu = thread_cpu_seconds();
    while (tree->is_foreign && report.sampling) {
        double gap = fmax(LEAST_LOOK_GAP, cost / SAMPLING_SHARE);
        if (meter_now() + 1.5 * gap > until)
            break;
        pause_sampler(gap);
        cpu -= tree->sharing_seconds; /* which has an allowance of its own */
        tree_sample(tree);
        cost = thread_cpu_seconds() - tree->sharing_seconds - cpu;
        cpu = thread_cpu_seconds();
    }
    if (report.sampling)
        pause_sampler(fmax(until - meter_now(), 0));
}

static void *sample_until_stopped(void *unused)
{
    struct measured *measured = &report.data.measured;
    double cost = INFINITY;
    pthread_mutex_lock(&lock);
    for (double gap = FIRST_SAMPLE_GAP; report.sampling; gap = fmin(1.5 * gap, SAMPLE_GAP)) {
        double before = thread_cpu_seconds() - measured->tree.sharing_seconds;
        measured_sample(measured, false);
        /* The smallest of the recent costs, so that one slow sample, as when NVML loads, does not
         * delay the next. */
        cost = fmin(2 * cost, thread_cpu_seconds() - measured->tree.sharing_seconds - before);
        if (!report.data.setup.quiet && !report.data.setup.follower && !report.data.setup.command)
            progress_show(&report.progress, &measured->meter, report.data.alternatives.own.seconds);
        if (!report.data.setup.follower)
            publish_interim();
        measured->own_cpu_seconds = thread_cpu_seconds();
        wait_for_next_sample(fmax(gap, fmin(cost / SAMPLING_SHARE, 10 * gap)), cost / 2);
    }
    pthread_mutex_unlock(&lock);
    return unused;
}

static void start_sampler(void)
{
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&wake, &monotonic);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    report.sampling = true;
    if (pthread_create(&report.sampler, NULL, sample_until_stopped, NULL))
        report.sampling = false;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void stop_sampler(void)
{
    pthread_mutex_lock(&lock);
    bool was_sampling = report.sampling;
    report.sampling = false;
    pthread_cond_signal(&wake);
    pthread_mutex_unlock(&lock);
    if (was_sampling)
        pthread_join(report.sampler, NULL);
    progress_clear(&report.progress);
}

static void start_hooks(const struct site *site)
{
    struct hooks *hooks = &report.hooks;
    report.record_command[0] = report.record_program;
    if (report.data.slurm && !path_installed(report.record_program, "bin/matfit-record"))
        hooks->commands[hooks->count++] = report.record_command;
    hooks->first_is_record = hooks->count;
    for (int i = 0; site && i < site->hook_count; i++)
        hooks->commands[hooks->count++] = (char *const *)site->hooks[i];
    hooks->timeout_seconds = site ? site->hook_timeout_seconds : DEFAULT_HOOK_TIMEOUT;
    report.record_interval = site ? site->record_interval_seconds : DEFAULT_RECORD_INTERVAL;
    report.record_gap = FIRST_RECORD_GAP;
    hooks_start(hooks);
}

void report_start(const struct report_setup *setup)
{
    pthread_mutex_lock(&calls);
    memset(&report, 0, sizeof report);
    report_data_start(&report.data, setup);
    progress_start(&report.progress, stderr);
    if (!setup->follower)
        start_hooks(setup->site);
    start_sampler();
    report.started = true;
    pthread_mutex_unlock(&calls);
}

/* An earlier result stays in the folder until this run succeeds, and so does its report. */
static void keep_earlier_report(void)
{
    json_t *earlier = json_load_file(report.path, 0, NULL);
    if (!strcmp(json_text_at(earlier, "status"), "done"))
        rename(report.path, report.earlier_path);
    json_decref(earlier);
}

void report_folders(const char *output_dir, const char *scratch_dir)
{
    pthread_mutex_lock(&lock);
    if (report.started && !report.data.setup.follower &&
        path_join(report.earlier_path, output_dir, "report.previous.json") == STATUS_OK &&
        path_join(report.partial, output_dir, "report.json.part") == STATUS_OK &&
        path_join(report.path, output_dir, "report.json") == STATUS_OK &&
        !report.data.setup.command)
        keep_earlier_report();
    snprintf(report.data.output_dir, PATH_MAX, "%s", output_dir);
    snprintf(report.data.measured.scratch_dir, PATH_MAX, "%s", scratch_dir ? scratch_dir : "");
    pthread_mutex_unlock(&lock);
}

void report_plan(const struct plan *plan)
{
    struct alternatives alternatives = {0};
    if (!report.data.setup.follower)
        alternatives_find(&alternatives, plan, report.data.setup.user_set);
    pthread_mutex_lock(&lock);
    if (report.started) {
        /* If a record went out before there was a plan, the next is due at once. */
        if (!report.data.plan)
            report.next_record = 0;
        report_data_plan(&report.data, plan, &alternatives);
        pthread_cond_signal(&wake);
    }
    pthread_mutex_unlock(&lock);
}

void report_ask(struct answer *answer, const char *const *argv, double seconds)
{
    pthread_mutex_lock(&calls);
    hooks_ask(&report.hooks, answer, argv, seconds);
    pthread_mutex_unlock(&calls);
}

void report_look(void)
{
    pthread_mutex_lock(&lock);
    tree_sample(&report.data.measured.tree);
    pthread_mutex_unlock(&lock);
}

json_t *report_node(void)
{
    pthread_mutex_lock(&lock);
    measured_sample(&report.data.measured, true);
    json_t *node = node_json(&report.data.measured);
    pthread_mutex_unlock(&lock);
    return node;
}

void report_nodes(json_t *nodes)
{
    pthread_mutex_lock(&lock);
    report.data.nodes = json_deep_copy(nodes);
    pthread_mutex_unlock(&lock);
}

void report_for_all(json_t *nodes, const char *partial)
{
    stop_sampler();
    struct report_setup *setup = &report.data.setup;
    if (setup->follower)
        start_hooks(setup->site);
    setup->follower = false;
    setup->partial = partial;
    setup->allocation.nodes = (int)json_array_size(nodes);
    report_nodes(nodes);
}

static int publish(enum run_state state, int exit_status, json_t *result)
{
    measured_sample(&report.data.measured, true);
    hooks_idle(&report.hooks, false);
    char *text = report_data_text(&report.data, state, exit_status, result);
    if (!text)
        return fail(STATUS_SYSTEM, "no memory for report.json");
    int status =
        holds_commands_file() ? folder_set_aside(report.data.output_dir, "report.json") : STATUS_OK;
    if (!status && report.path[0])
        status = file_replace_through(report.path, report.partial, text, strlen(text));
    if (report.path[0] && state == RUN_DONE && status == STATUS_OK && !report.data.setup.command)
        unlink(report.earlier_path);
    hooks_idle(&report.hooks, true);
    hooks_run(&report.hooks, text);
    hooks_idle(&report.hooks, true);
    free(report.final_text);
    report.final_text = text;
    return status;
}

int report_finish(enum run_state state, int exit_status, json_t *result)
{
    pthread_mutex_lock(&calls);
    stop_sampler();
    pthread_mutex_lock(&lock);
    int status = publish(state, exit_status, result);
    pthread_mutex_unlock(&lock);
    pthread_mutex_unlock(&calls);
    return status;
}

void report_conclude(void)
{
    pthread_mutex_lock(&calls);
    if (report.final_text && !report.data.setup.quiet)
        conclusion_find(&report.hooks, report.final_text);
    pthread_mutex_unlock(&calls);
}

void report_end(void)
{
    pthread_mutex_lock(&calls);
    stop_sampler();
    pthread_mutex_lock(&lock);
    hooks_stop(&report.hooks);
    if (report.final_text && report.data.setup.prints) {
        puts(report.final_text);
        fflush(stdout);
    }
    free(report.final_text);
    report_data_free(&report.data);
    report.started = false;
    pthread_mutex_unlock(&lock);
    pthread_mutex_unlock(&calls);
}
