#include "backend/blas_kernel.h"

#include "base/environment.h"
#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

void blas_kernel_choose(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"))
        environment_set("OPENBLAS_CORETYPE", "SkylakeX", false);
    else if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        environment_set("OPENBLAS_CORETYPE", "Haswell", false);
#endif
}

bool blas_kernel_is_behind(const char *name)
{
#ifdef __x86_64__
    static const char *const before_avx2[] = {
        "Katmai", "Prescott", "Core2",     "Penryn", "Dunnington",  "Nehalem", "Atom",
        "Nano",   "Opteron",  "Barcelona", "Bobcat", "Sandybridge", "Unknown"};
    for (size_t i = 0; i < COUNT_OF(before_avx2); i++)
        if (strcasestr(name, before_avx2[i]))
            return __builtin_cpu_supports("avx2");
#endif
    return strcasestr(name, "generic");
}
