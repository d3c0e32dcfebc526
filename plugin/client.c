#include "client.h"

#include "base/sizes.h"
#include "base/status.h"
#include "base/submission.h"
#include "planner.h"
#include "request_options.h"
#include "search_path.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Where Slurm keeps the option for the job, and from where it fires it again. */
#define OPTION_VARIABLE "_SLURM_SPANK_OPTION_matfit_matfit"
#define REPLAY_VARIABLE "SLURM_SPANK_" OPTION_VARIABLE

static char *spec; /* of the component in hand */
static char *first_spec;
static int components_done;

static bool is_sbatch(void)
{
    return spank_context() == S_CTX_ALLOCATOR && !strstr(program_invocation_short_name, "salloc");
}

void client_forget_parent_job(void)
{
    static const char *const carried[] = {SUBMISSION_SPEC,    SUBMISSION_TEXT, SUBMISSION_GIVEN,
                                          SUBMISSION_SECONDS, SUBMISSION_MEM,  SUBMISSION_PROGRAM,
                                          SUBMISSION_THREADS};
    bool is_step = spank_context() == S_CTX_LOCAL && getenv("SLURM_JOB_ID");
    if (!is_step && !getenv(SUBMISSION_FRESH))
        for (size_t i = 0; i < COUNT_OF(carried); i++)
            unsetenv(carried[i]);
    unsetenv(SUBMISSION_FRESH);
    unsetenv(OPTION_VARIABLE);
    unsetenv(REPLAY_VARIABLE);
}

void client_note_option(const char *argument)
{
    /* The replay opens a later component, in time to clear the way for its own --mem-per-cpu. */
    if (argument == getenv(REPLAY_VARIABLE)) {
        request_options_withdraw();
        return;
    }
    free(spec);
    spec = strdup(argument ? argument : "");
}

/* A variable named SLURM_* outlives --export=NONE. Only --export-file needs the job control
 * environment, which also reaches root's prolog. */
static void export_variable(spank_t spank, char *word)
{
    static const char prefix[] = "SLURM_SPANK_";
    const char *name = strsep(&word, "=");
    if (!word || strncmp(name, prefix, strlen(prefix)))
        return;
    setenv(name, word, 1);
    if (request_option_is_set("export-file"))
        spank_job_control_setenv(spank, name + strlen(prefix), word, 1);
}

static int apply(spank_t spank, struct program_output *answer)
{
    for (char *word = answer->text, *next; word < answer->text + answer->length; word = next) {
        next = word + strlen(word) + 1;
        if (!strncmp(word, "--", 2))
            TRY(request_option_set(word + 2, is_sbatch() && !components_done));
        else if (!components_done)
            export_variable(spank, word);
    }
    setenv(REPLAY_VARIABLE, spec, 1);
    return STATUS_OK;
}

static void print_lines(void (*print)(const char *, ...), char *text)
{
    for (const char *line; (line = strsep(&text, "\n"));)
        if (*line)
            print("%s", line);
}

/* Components share one environment, and so one travelling spec: the first one's. */
static int check_later_component(bool is_srun)
{
    if (!components_done || (first_spec && !strcmp(spec, first_spec)))
        return STATUS_OK;
    if (is_srun)
        return fail(STATUS_INPUT,
                    "srun's components cannot differ in --matfit; use sbatch or salloc");
    slurm_info("matfit: in component %d, name the spec: matfit run %s", components_done, spec);
    return STATUS_OK;
}

static int size_component(spank_t spank, int argc, char **argv)
{
    struct planner_call call = {.spec = spec};
    TRY(planner_configure(&call, argc, argv));
    if (!call.lua_applies && !request_options_find())
        return fail(STATUS_SYSTEM,
                    "this Slurm does not let the plugin change a request; use 'matfit sbatch', or "
                    "ask your admin for matfit's cli_filter.lua or job_submit.lua");
    if (!geteuid() && request_option_is_set("uid"))
        return fail(STATUS_INPUT, "--uid would have root open that user's files; submit as them");
    bool is_srun = spank_context() == S_CTX_LOCAL;
    call.spec_only =
        call.lua_applies || (is_srun && (getenv("SLURM_JOB_ID") || request_option_is_set("jobid")));
    call.client = is_srun ? "srun" : is_sbatch() ? "sbatch" : "salloc";

    TRY(check_later_component(is_srun));

    struct program_output answer;
    int status = planner_ask(&call, &answer);
    if (!status) {
        print_lines(answer.exit_code ? slurm_error : slurm_info, answer.errors);
        status = answer.exit_code ? answer.exit_code : apply(spank, &answer);
    }
    free(answer.text);
    search_path_extend_own(call.program);
    return status;
}

void client_finish_component(spank_t spank, int argc, char **argv)
{
    request_options_withdraw();
    int status = spec ? size_component(spank, argc, argv) : STATUS_OK;
    if (status) {
        if (*failure_message())
            slurm_error("matfit: %s", failure_message());
        exit(status); /* an error code would add Slurm's own lines, or be ignored */
    }
    if (components_done++)
        free(spec);
    else
        first_spec = spec;
    spec = NULL;
}
