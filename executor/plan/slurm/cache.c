#include "plan/slurm/cache.h"

#include "base/folder.h"
#include "base/json.h"
#include "base/status.h"
#include "store/json_file.h"

#include <libgen.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

enum { CACHE_VERSION = 2 };

/* Clusters may share a home folder, so each login node and configuration has its own file. */
static bool find_file(char path[PATH_MAX], const char *name)
{
    static const char *const folders[][2] = {
        {"MATFIT_CACHE", "."}, {"XDG_CACHE_HOME", "matfit"}, {"HOME", ".cache/matfit"}};
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    const char *conf = getenv("SLURM_CONF");
    unsigned place = XXH32(host, strlen(host), conf ? XXH32(conf, strlen(conf), 0) : 0);
    for (int i = 0; i < 3; i++) {
        const char *base = getenv(folders[i][0]);
        if (base && *base)
            return snprintf(path, PATH_MAX, "%s/%s/%s-%u-%08x.json", base, folders[i][1], name,
                            getuid(), place) < PATH_MAX;
    }
    return false;
}

json_t *cache_load(const char *name, const json_t *key, double seconds)
{
    char path[PATH_MAX];
    struct stat file;
    if (!find_file(path, name) || stat(path, &file) || file.st_uid != geteuid())
        return NULL;
    json_t *stored = json_load_file(path, 0, NULL), *value = NULL;
    double age = (double)(time(NULL) - json_integer_at(stored, "time"));
    if (json_integer_at(stored, "version") == CACHE_VERSION && age >= 0 && age < seconds &&
        json_equal(json_object_get(stored, "key"), key))
        value = json_incref(json_object_get(stored, "value"));
    json_decref(stored);
    return value;
}

void cache_store(const char *name, json_t *key, json_t *value)
{
    json_t *stored = json_pack("{si sI sO sO}", "version", CACHE_VERSION, "time",
                               (json_int_t)time(NULL), "key", key, "value", value);
    char path[PATH_MAX];
    if (stored && find_file(path, name) &&
        (folder_make(dirname(strdupa(path))) || json_file_replace(path, stored, JSON_COMPACT)))
        failure_clear();
    json_decref(stored);
}
