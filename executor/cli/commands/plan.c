#include "base/status.h"
#include "cli/command.h"
#include "cli/options.h"

static int plan_main(int argc, char **argv)
{
    struct options options;
    return options_parse(&options, argc, argv, (struct syntax){NULL, true, 1, 1});
}

const struct command plan_command = {"show what a job needs", "Usage: matfit plan SPEC\n", plan_main};
