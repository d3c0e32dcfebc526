/* The SPANK entry points. On compute nodes the plugin only names its option: it has no other hook
 * there, so it reads nothing as root and cannot drain a node. */
#include "client.h"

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
    if (in_client())
        client_forget_parent_job();
    return ESPANK_SUCCESS;
}

int slurm_spank_init_post_opt(spank_t spank, int argc, char **argv)
{
    if (in_client())
        client_finish_component(spank, argc, argv);
    return ESPANK_SUCCESS;
}
