/* Linked into a copy of matfit with --wrap, so that MATFIT_FAULT=allocate:N also strikes its own
 * calls to the heap. Libraries' calls are not wrapped. */
#include "base/fault.h"

#include <errno.h>
#include <stdio.h>

static bool refused(void)
{
    if (!fault_due(FAULT_ALLOCATE))
        return false;
    errno = ENOMEM;
    return true;
}

#define WRAP(type, name, parameters, arguments)                                                    \
    type *__real_##name parameters;                                                                \
    type *__wrap_##name parameters                                                                 \
    {                                                                                              \
        return refused() ? NULL : __real_##name arguments;                                         \
    }

WRAP(void, malloc, (size_t bytes), (bytes))
WRAP(void, calloc, (size_t count, size_t size), (count, size))
WRAP(void, aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes))
WRAP(char, strdup, (const char *text), (text))
WRAP(FILE, open_memstream, (char **text, size_t *length), (text, length))
