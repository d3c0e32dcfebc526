#include "base/module.h"
#include "base/paths.h"
#include "base/status.h"

#include <unistd.h>

bool module_is_installed(const char *relative)
{
    char path[PATH_MAX];
    return !path_installed(path, relative) && !access(path, F_OK);
}

const void *module_load(const char *relative, int scope, const char *symbol, const char *purpose,
                        void **handle)
{
    char path[PATH_MAX];
    if (path_installed(path, relative))
        return NULL;
    void *module = dlopen(path, RTLD_NOW | scope);
    const void *table = module ? dlsym(module, symbol) : NULL;
    if (!table)
        failure_record(0, "cannot use %s: %s", purpose, dlerror());
    if (handle)
        *handle = module;
    return table;
}
