#include "request_options.h"

#include "base/sizes.h"
#include "base/status.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static struct {
    void *options;
    int (*set)(void *options, const char *name, const char *value, bool early);
    bool (*is_set)(void *options, const char *name);
    char *(*get)(void *options, const char *name);
    bool (*reset)(void *options, const char *name);
    bool found;
} slurm;

/* Slurm clears the other options that we set between components. */
static struct {
    const char *name, *value;
} carried[] = {{"mem", NULL}, {"time", NULL}};
enum { CARRIED = COUNT_OF(carried) };

bool request_options_find(void)
{
    slurm.options = dlsym(RTLD_DEFAULT, "opt");
    slurm.set = dlsym(RTLD_DEFAULT, "slurm_option_set");
    slurm.is_set = dlsym(RTLD_DEFAULT, "slurm_option_isset");
    slurm.get = dlsym(RTLD_DEFAULT, "slurm_option_get");
    slurm.reset = dlsym(RTLD_DEFAULT, "slurm_option_reset");
    return slurm.found = slurm.options && slurm.set && slurm.is_set && slurm.get && slurm.reset;
}

bool request_option_is_set(const char *name)
{
    return slurm.found && slurm.is_set(slurm.options, name);
}

const char *request_option_get(const char *name)
{
    return request_option_is_set(name) ? slurm.get(slurm.options, name) : NULL;
}

int request_option_set(char *setting, bool for_batch_script)
{
    const char *name = strsep(&setting, "=");
    if (!slurm.found || !setting || slurm.set(slurm.options, name, setting, false))
        return fail(STATUS_SYSTEM, "Slurm does not take --%s=%s", name, setting ? setting : "");
    for (int i = 0; i < CARRIED; i++)
        if (!strcmp(name, carried[i].name))
            carried[i].value = request_option_get(name);
    /* sbatch has already passed the point where it exports this. */
    if (for_batch_script && !strcmp(name, "cpus-per-task"))
        setenv("SLURM_CPUS_PER_TASK", setting, 1);
    return STATUS_OK;
}

void request_options_withdraw(void)
{
    for (int i = 0; i < CARRIED; i++) {
        const char *now = carried[i].value ? request_option_get(carried[i].name) : NULL;
        if (now && !strcmp(now, carried[i].value))
            slurm.reset(slurm.options, carried[i].name);
        carried[i].value = NULL;
    }
}
