/* Running `matfit request` in a process of its own, so that no fault of it can be the client's. */
#ifndef MATFIT_PLUGIN_PLANNER_H
#define MATFIT_PLUGIN_PLANNER_H

#include "base/program.h"

#include <limits.h>
#include <stdbool.h>

struct planner_call {
    const char *spec, *client;
    bool spec_only;
    /* From plugstack.conf. */
    char program[PATH_MAX];
    double timeout_seconds;
    bool lua_applies;
};

int planner_configure(struct planner_call *call, int argc, char **argv);

/* Free answer->text whether or not that worked. */
int planner_ask(const struct planner_call *call, struct program_output *answer);

#endif
