/* The plugin is judged by what sbatch does with it. */
#include "base/paths.h"
#include "base/program.h"
#include "cli/site/check.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_INCLUDE_DEPTH = 4 };

static void check_stack_file(const char *path, int depth)
{
    FILE *file = fopen(path, "re");
    char line[PATH_MAX], kind[16], target[PATH_MAX];
    while (file && fgets(line, sizeof line, file)) {
        if (sscanf(line, "%15s %4095s", kind, target) != 2)
            continue;
        if (!strcmp(kind, "required") && strstr(target, "spank_matfit"))
            finding_fault("load it as optional",
                          "%s loads the plugin as required: a Slurm upgrade would stop all jobs",
                          path);
        glob_t included = {0};
        if (!strcmp(kind, "include") && depth < MAX_INCLUDE_DEPTH)
            glob(target, 0, NULL, &included);
        for (size_t i = 0; i < included.gl_pathc; i++)
            check_stack_file(included.gl_pathv[i], depth + 1);
        globfree(&included);
    }
    if (file)
        fclose(file);
}

static void find_stack_file(char path[PATH_MAX], const json_t *config)
{
    const char *named = json_text_at(config, "PlugStackConfig");
    const char *conf = json_text_at(config, "SLURM_CONF"), *slash = strrchr(conf, '/');
    int folder_length = *named != '/' && slash ? (int)(slash + 1 - conf) : 0;
    snprintf(path, PATH_MAX, "%.*s%s", folder_length, conf, *named ? named : "plugstack.conf");
}

static bool check_loaded(const char *stack_file)
{
    struct program_output help;
    int status =
        program_run(&help, (const char *[]){"sbatch", "--help", NULL}, ADMIN_QUERY_SECONDS);
    const char *option = status ? NULL : strstr(help.text, "--matfit");
    char fix[3 * PATH_MAX], ours[PATH_MAX] = "";
    path_installed(ours, "share/matfit/matfit.conf");
    snprintf(fix, sizeof fix, "add the line in %s to %s", ours, stack_file);
    if (status)
        finding_fault("put sbatch on PATH", "%s", failure_message());
    else if (!option && strstr(help.errors, "spank_matfit"))
        finding_fault("build the plugin against this Slurm's headers, and install it",
                      "sbatch cannot load the plugin: %.*s", (int)strcspn(help.errors, "\n"),
                      help.errors);
    else if (!option)
        finding_fault(fix, "sbatch has no --matfit");
    else if (!strstr(option, MATFIT_VERSION ")"))
        finding_fault("install both from one release",
                      "the plugin is not of matfit " MATFIT_VERSION);
    else
        finding_good("sbatch loads the plugin of matfit " MATFIT_VERSION);
    free(help.text);
    return option;
}

/* Where users have to name a partition, so does the trial. */
static void choose_partition(char option[PATH_MAX], const struct cluster *cluster)
{
    bool is_needed =
        !cluster_default_partition(cluster) && !*json_text_at(cluster->config, "JobSubmitPlugins");
    snprintf(option, PATH_MAX, "--partition=%s",
             json_text_at(record_find(cluster->partitions, "State", "UP"), "PartitionName"));
    if (!is_needed)
        *option = '\0';
}

static void check_trial_submission(const struct cluster *cluster)
{
    static const char spec[] =
        "{job: lu, inputs: {A: {generate: random, rows: 100, cols: 100}}, output: results}\n";
    char path[] = "/tmp/matfit-check.XXXXXX";
    int fd = mkstemp(path);
    struct program_output trial = {0};
    char partition[PATH_MAX];
    choose_partition(partition, cluster);
    const char *argv[] = {"sbatch", "--test-only", "--matfit",
                          path,     "--wrap=true", *partition ? partition : NULL,
                          NULL};
    if (fd < 0 || write(fd, spec, strlen(spec)) < 0)
        finding_fault("make /tmp writable", "cannot write a spec to try: %s", strerror(errno));
    else if (program_run(&trial, argv, ADMIN_QUERY_SECONDS) || trial.exit_code)
        finding_fault("do as the message says, or check as a user who may submit jobs",
                      "a trial submission fails: %s%s", failure_message(), trial.errors);
    else if (!strstr(trial.errors, "--cpus-per-task="))
        finding_fault("install cli_filter.lua, or take apply=lua out of plugstack.conf",
                      "a trial submission was not sized");
    else
        finding_good("a trial submission was sized");
    free(trial.text);
    if (fd >= 0) {
        close(fd);
        unlink(path);
    }
}

void check_plugin(const struct cluster *cluster)
{
    char stack_file[PATH_MAX];
    find_stack_file(stack_file, cluster->config);
    check_stack_file(stack_file, 0);
    if (check_loaded(stack_file))
        check_trial_submission(cluster);
}
