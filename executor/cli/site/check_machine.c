/* What differs from node to node. */
#include "backend/blas_kernel.h"
#include "base/sizes.h"
#include "cli/site/check.h"
#include "plan/storage.h"

#include <string.h>
#include <unistd.h>

static void check_scratch(const struct site *site)
{
    static const char fix[] = "list a folder on a local disk under scratch in the site file";
    struct site unlisted = *site;
    unlisted.scratch_count = 0;
    /* With no other place, a job spills to its output folder. */
    struct spec spec = {.output.dir = "/dev/null"};
    struct storage chosen, usual;
    storage_choose(&chosen, &spec, site);
    storage_choose(&usual, &spec, &unlisted);
    bool is_listed = !site->scratch_count || strcmp(chosen.scratch, usual.scratch);
    for (int i = 0; i < site->scratch_count; i++)
        is_listed |= !strcmp(site->scratch[i], chosen.scratch) ||
                     (*site->scratch[i] == '$' && !strchr(site->scratch[i], '/'));
    if (!is_listed)
        finding_fault(
            "create one with mode 1777, or check on a compute node: srun matfit site check",
            "no scratch folder of the site file is writable here, such as %s", site->scratch[0]);
    else if (!strcmp(chosen.scratch, spec.output.dir))
        finding_fault(fix, "no scratch disk: jobs spill to their output folders");
    else if (chosen.scratch_disk.in_memory)
        finding_fault(fix, "scratch %s is in memory, so spilling saves none", chosen.scratch);
    else
        finding_good("scratch %s has %s free%s", chosen.scratch,
                     size_text(chosen.scratch_disk.free_bytes).text,
                     chosen.scratch_disk.shared ? ", on a shared file system" : "");
}

static void check_blas(void)
{
    struct device *cpu;
    if (backend_open_cpu(1, &cpu))
        finding_fault("install OpenBLAS", "%s", failure_message());
    else if (cpu->is_serial)
        finding_fault(SERIAL_BLAS_FIX, "%s was built without threads", cpu->name);
    else if (blas_kernel_is_behind(cpu->name))
        finding_fault("unset OPENBLAS_CORETYPE, or install an OpenBLAS built with DYNAMIC_ARCH=1",
                      "BLAS kernel: %s, which is slower than this CPU allows", cpu->name);
    else
        finding_good("BLAS kernel: %s", cpu->name);
}

void check_this_machine(const struct site *site)
{
    check_scratch(site);
    check_blas();
    for (int i = 0; i < site->hook_count; i++)
        if (access(site->hooks[i][0], X_OK))
            finding_fault("install it, executable by all, or take it out of hooks", "hook %s: %s",
                          site->hooks[i][0], strerror(errno));
}
