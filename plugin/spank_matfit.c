/* The SPANK entry points. On compute nodes the plugin names its option and, as the user, extends a
 * matfit job's PATH. So it reads nothing as root, and it never fails there and drains a node. */
#include "base/submission.h"
#include "client.h"
#include "learn.h"
#include "planner.h"
#include "search_path.h"

#include <slurm/spank.h>

SPANK_PLUGIN(matfit, 1)

static bool in_client(void)
{
    return spank_context() == S_CTX_ALLOCATOR || spank_context() == S_CTX_LOCAL;
}

static int on_option(int value, const char *argument, int remote)
{
    (void)value;
    if (!remote)
        client_note_option(argument);
    return ESPANK_SUCCESS;
}

int slurm_spank_init(spank_t spank, int argc, char **argv)
{
    (void)argc;
    (void)argv;
    static struct spank_option option = {
        .name = "matfit",
        .arginfo = "SPEC",
        .usage =
            "derive memory, CPUs, GPUs and time from a matrix job's spec (matfit " MATFIT_VERSION
            ")",
        .has_arg = 1,
        .cb = on_option};
    spank_option_register(spank, &option);
    learn_register(spank);
    if (in_client())
        client_forget_parent_job();
    return ESPANK_SUCCESS;
}

int slurm_spank_init_post_opt(spank_t spank, int argc, char **argv)
{
    if (in_client()) {
        client_finish_component(spank, argc, argv);
        learn_size_request(argc, argv);
    }
    return ESPANK_SUCCESS;
}

int slurm_spank_exit(spank_t spank, int argc, char **argv)
{
    (void)spank, (void)argc, (void)argv;
    if (in_client())
        learn_after_submission();
    return ESPANK_SUCCESS;
}

/* With --export=NONE the job's PATH is not the one that it was submitted with. */
int slurm_spank_task_init(spank_t spank, int argc, char **argv)
{
    char spec[PATH_MAX], path[SEARCH_PATH_BYTES] = "/usr/local/bin:/usr/bin:/bin";
    struct planner_call call = {0};
    if (spank_getenv(spank, SUBMISSION_SPEC, spec, sizeof spec) == ESPANK_SUCCESS &&
        spank_getenv(spank, "PATH", path, sizeof path) != ESPANK_NOSPACE &&
        !planner_configure(&call, argc, argv) && search_path_extend(path, call.program))
        spank_setenv(spank, "PATH", path, 1);
    return ESPANK_SUCCESS;
}
