#include "base/status.h"
#include "cli/command.h"
#include "cli/options.h"
#include "cli/site/check.h"
#include "cli/site/draft.h"

#include <string.h>

static int site_main(int argc, char **argv)
{
    const char *path = NULL;
    const struct own_option own[] = {{"site", NULL, &path}, {0}};
    struct options options;
    TRY(options_parse(&options, argc, argv, (struct syntax){own, 0, 1, 1}));
    if (!strcmp(options.operands[0], "init"))
        return site_draft(stdout);
    if (!strcmp(options.operands[0], "check"))
        return site_check(path);
    return fail(STATUS_INPUT, "site: '%s' is not init or check", options.operands[0]);
}

const struct command site_command = {
    "draft the site file, or check an installation",
    "Usage: matfit site init|check [OPTION...]\n\n"
    "init prints a site file drafted from the cluster. check verifies the site file, the plugin,\n"
    "accounting and the GPU types, and this machine's scratch and BLAS kernel. It prints the fix\n"
    "for each fault, and exits 1 if there is any.\n\n"
    "Options:\n"
    "  --site FILE      the site file to check\n\n"
    "Examples:\n"
    "  matfit site init >/etc/matfit/site.yaml\n"
    "  matfit site check\n"
    "  srun -p gpu matfit site check   on a compute node\n",
    site_main};
