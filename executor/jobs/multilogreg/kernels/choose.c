#include "jobs/multilogreg/kernels/kernels.h"

#include <stdlib.h>
#include <string.h>

/* Those that this processor has and that suit the stride, the widest first. Returns the count. */
static int instruction_sets(const struct shape *shape, const struct instruction_set *sets[3])
{
    int count = 0;
#ifdef __x86_64__
    int64_t line_bytes = shape->stride * (int64_t)element_size(shape->type);
    if (__builtin_cpu_supports("avx512dq") && line_bytes % avx512_instructions.vector_bytes == 0)
        sets[count++] = &avx512_instructions;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        line_bytes % avx2_instructions.vector_bytes == 0)
        sets[count++] = &avx2_instructions;
#else
    (void)shape;
#endif
    sets[count++] = &portable_instructions;
    return count;
}

const struct instruction_set *instruction_set_for(const struct shape *shape)
{
    const struct instruction_set *sets[3];
    const char *wanted = getenv("MATFIT_INSTRUCTIONS");
    for (int i = instruction_sets(shape, sets) - 1; wanted && i > 0; i--)
        if (!strcmp(wanted, sets[i]->name))
            return sets[i];
    return sets[0];
}
