#include "plan/processors.h"

#include "plan/cgroup.h"

#include <stdbool.h>
#include <stdio.h>

enum { MOST_PROCESSORS = 8192 };

struct processors processors_in(const cpu_set_t *set, size_t size, const char *folder)
{
    struct processors found = {0};
    bool seen[MOST_PROCESSORS] = {0};
    for (int cpu = 0; cpu < MOST_PROCESSORS; cpu++) {
        if (!CPU_ISSET_S(cpu, size, set))
            continue;
        char name[64];
        snprintf(name, sizeof name, "cpu%d/topology/thread_siblings_list", cpu);
        int64_t first = kernel_number(folder, name, "");
        int core = first >= 0 && first < cpu ? (int)first : cpu;
        found.threads++;
        found.cores += !seen[core];
        seen[core] = true;
    }
    return found;
}

struct processors processors_allowed(void)
{
    cpu_set_t set[MOST_PROCESSORS / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof set, set))
        return (struct processors){1, 1};
    return processors_in(set, sizeof set, "/sys/devices/system/cpu");
}
