#include "run/files/clean.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/options.h"

#include <limits.h>

static int clean_main(int argc, char **argv)
{
    struct cleaning cleaning = {0};
    const struct own_option own[] = {{"checkpoints", &cleaning.checkpoints, NULL},
                                     {"dry-run", &cleaning.dry_run, NULL},
                                     {"site", NULL, &cleaning.site_path},
                                     {0}};
    struct options options;
    TRY(options_parse(&options, argc, argv, (struct syntax){own, 0, 0, INT_MAX}));
    return clean(&cleaning, options.operands, options.operand_count);
}

const struct command clean_command = {
    "remove what killed jobs left behind",
    "Usage: matfit clean [SPEC | FOLDER]... [OPTION...]\n\n"
    "Removes the scratch and the unfinished files of your runs that have ended: those of each\n"
    "SPEC, or in each output or scratch FOLDER. With neither, it searches this machine's scratch\n"
    "folder. It never touches a result, or a run that is alive.\n\n"
    "Options:\n"
    "  --checkpoints    remove checkpoints too, so that the job starts over\n"
    "  --dry-run        only list what it would remove\n"
    "  --site FILE      the site file to read\n\n"
    "Examples:\n"
    "  matfit clean job.yaml\n"
    "  srun -w node7 matfit clean   the scratch on that node's own disk\n",
    clean_main};
