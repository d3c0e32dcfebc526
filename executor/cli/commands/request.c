#include "plan/slurm/request.h"
#include "base/sizes.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/options.h"

#include <jansson.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int parse_client(const char *name, enum client *client)
{
    static const char *const names[] = {
        [CLIENT_SBATCH] = "sbatch", [CLIENT_SALLOC] = "salloc", [CLIENT_SRUN] = "srun"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(name, names[i])) {
            *client = (enum client)i;
            return STATUS_OK;
        }
    return fail(STATUS_INPUT, "--client: '%s' is not sbatch, salloc or srun", name);
}

static int print_environment(const struct request *request)
{
    char variable[4096] = "MATFIT_REQUEST=";
    FILE *options = fmemopen(variable, sizeof variable - 1, "a");
    if (!options)
        return fail_errno(STATUS_SYSTEM, "cannot list the options");
    json_t *list = json_array();
    int broken = 0;
    for (char *const *word = request->words; *word; word++)
        if (!strncmp(*word, "--gres=", 7))
            fprintf(options, "--tres-per-node=%s ", request->gpu_tres);
        else if (request_word_is_option(*word))
            fprintf(options, "%s ", *word);
        else
            broken |= json_array_append_new(list, json_string(*word));
    fclose(options);
    broken |= json_array_append_new(list, json_string(variable));
    if (!broken) {
        json_dumpf(list, stdout, JSON_INDENT(2));
        putchar('\n');
    }
    json_decref(list);
    return broken ? fail(STATUS_INPUT, "--json: the spec's path is not UTF-8") : STATUS_OK;
}

static void print_words(const struct request *request, bool all)
{
    for (char *const *word = request->words; *word; word++)
        if (all || request_word_is_option(*word))
            printf("%s%c", *word, all ? '\0' : '\n');
}

static int request_main(int argc, char **argv)
{
    struct request_order order = {0};
    const char *client = "sbatch";
    bool as_json = false, with_nulls = false;
    const struct own_option own[] = {{"client", NULL, &client},
                                     {"json", &as_json, NULL},
                                     {"null", &with_nulls, NULL},
                                     {"site", NULL, &order.site_path},
                                     {"spec-only", &order.spec_only, NULL},
                                     {0}};
    struct options options;
    TRY(options_parse(&options, argc, argv, (struct syntax){own, TAKES_SPEC, 1, INT_MAX}));
    TRY(parse_client(client, &order.user.client));
    if (options.spec.substitutions.array_task != getenv("SLURM_ARRAY_TASK_ID"))
        return fail(STATUS_INPUT, "request: give sbatch's --array after --, not --array-task");
    order.spec = options.spec;
    order.spec.substitutions = (struct spec_substitutions){0};
    TRY(spec_source_name(&order.spec, options.operands[0]));
    user_options_parse(&order.user, options.operand_count, options.operands);

    struct request request;
    int status = request_derive(&request, &order);
    if (!status && *request.summary)
        fprintf(stderr, "matfit: %s\n", request.summary);
    if (!status && as_json)
        status = print_environment(&request);
    else if (!status)
        print_words(&request, with_nulls);
    request_free(&request);
    return status;
}

const struct command request_command = {
    "print the Slurm options that --matfit would add",
    "Usage: matfit request [OPTION...] SPEC [-- SBATCH-OPTION...]\n\n"
    "Derives a Slurm request from the job's plan and the cluster's nodes and limits, and prints\n"
    "the options to add to those given, one a line. It submits nothing.\n\n"
    "Options:\n"
    "  --client NAME    sbatch, salloc or srun\n"
    "  --json           print the job environment that job_submit.lua reads, as a JSON list\n"
    "  --null           print the job's variables too, and end each word with a NUL\n"
    "  --spec-only      check the spec and give its variables, with no plan\n"
    "  --set KEY=VALUE  change a key of the spec\n"
    "  --output DIR     the output folder, in place of the spec's\n"
    "  --site FILE      the site file to read\n\n"
    "Examples:\n"
    "  matfit request job.yaml\n"
    "  matfit request job.yaml -- -p gpu --time=30\n",
    request_main};
