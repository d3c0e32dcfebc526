/* Linked into a copy of matfit with --wrap, so that MATFIT_FAULT=allocate:N also strikes its own
 * calls to the heap. Libraries' calls are not wrapped. */
#include "base/fault.h"

#include <errno.h>
#include <stddef.h>

static bool refused(void)
{
    if (!fault_due(FAULT_ALLOCATE))
        return false;
    errno = ENOMEM;
    return true;
}

#define WRAP(name, parameters, arguments)                                                          \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters                                                                 \
    {                                                                                              \
        return refused() ? NULL : __real_##name arguments;                                         \
    }

WRAP(malloc, (size_t bytes), (bytes))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes))
WRAP(strdup, (const char *text), (text))
WRAP(open_memstream, (char **text, size_t *length), (text, length))
