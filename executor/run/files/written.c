#include "run/files/written.h"

#include "base/json.h"
#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"
#include "matrix/ingest/fingerprint.h"
#include "run/files/identity.h"
#include "store/checksum.h"

#include <ftw.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

/* A larger file is known by its size, its mtime and a few blocks. */
#define MOST_HASHED (16 * MIB)

struct stamp {
    uint64_t hash;
    double modified, changed; /* the latest in the tree */
};

/* nftw passes no context. */
static _Thread_local struct {
    struct stamp stamp;
    size_t root_length;
} walk;

bool is_plain_name(const char *name)
{
    return name && name[0] && name[0] != '.' && !strchr(name, '/');
}

bool is_same_file(const char *path, const char *other)
{
    struct stat a, b;
    return path && !stat(path, &a) && !stat(other, &b) && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static double seconds_of(struct timespec time)
{
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int stamp_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)place;
    bool whole = about->st_size <= (off_t)MOST_HASHED;
    const char *name = path + walk.root_length;
    uint64_t hash = XXH3_64bits_withSeed(name, strlen(name), kind);
    if (kind == FTW_F && S_ISREG(about->st_mode)) {
        int64_t facts[] = {about->st_size, whole ? 0 : about->st_mtim.tv_sec,
                           whole ? 0 : about->st_mtim.tv_nsec};
        hash = XXH3_64bits_withSeed(facts, sizeof facts, hash);
        TRY(fingerprint_bytes(path, about->st_size, whole, &hash));
    }
    walk.stamp.hash += hash; /* a sum: a folder's entries come in any order */
    if (seconds_of(about->st_mtim) > walk.stamp.modified)
        walk.stamp.modified = seconds_of(about->st_mtim);
    if (seconds_of(about->st_ctim) > walk.stamp.changed)
        walk.stamp.changed = seconds_of(about->st_ctim);
    return STATUS_OK;
}

static int stamp_tree(struct stamp *stamp, const char *folder, const char *name)
{
    char path[PATH_MAX];
    TRY(path_join(path, folder, name));
    walk.stamp = (struct stamp){0};
    walk.root_length = strlen(path);
    int status = nftw(path, stamp_entry, 16, FTW_PHYS);
    *stamp = walk.stamp;
    return status < 0 ? fail_errno(STATUS_INPUT, "%s: cannot read", path) : status;
}

static int pack_record(json_t **record, uint64_t spec, struct stamp stamp)
{
    *record =
        json_pack("{s:o, s:o}", "spec", checksum_json(spec), "stamp", checksum_json(stamp.hash));
    return *record ? STATUS_OK : fail(STATUS_SYSTEM, "no memory to list the results");
}

int written_record(json_t **record, const struct spec *spec, const char *folder, const char *name)
{
    uint64_t identity;
    struct stamp stamp;
    TRY(identity_of_spec(spec, &identity));
    TRY(stamp_tree(&stamp, folder, name));
    return pack_record(record, identity, stamp);
}

static bool agree(const json_t *record, const json_t *other, const char *key)
{
    return json_equal(json_object_get(record, key), json_object_get(other, key));
}

bool written_by_same_spec(const json_t *record, const json_t *other)
{
    return agree(record, other, "spec");
}

/* The last finished run's report, or the journal of its commit. */
struct earlier {
    json_t *report;
    double seconds;    /* when that was written */
    uint64_t identity; /* for a report without records: this spec's if it names it, else 0 */
};

/* Version 0.1.0 kept no records, but wrote the report after the results, and removed their other
 * names in the checkpoint just after that. */
static bool predates_report(struct stamp stamp, const struct earlier *earlier)
{
    return stamp.modified <= earlier->seconds && stamp.changed <= earlier->seconds + 60;
}

static int add_if_unchanged(json_t *records, const struct earlier *earlier, const char *folder,
                            const char *name, uint64_t identity)
{
    json_t *written = json_at(earlier->report, "result.written");
    json_t *record = json_object_get(written, name), *now;
    struct stamp stamp;
    int status = stamp_tree(&stamp, folder, name);
    if (status == STATUS_INPUT) {
        failure_clear();
        return STATUS_OK;
    }
    TRY(status);
    TRY(pack_record(&now, identity, stamp));
    if (written ? agree(record, now, "stamp") : predates_report(stamp, earlier))
        json_object_set(records, name, written ? record : now);
    json_decref(now);
    return STATUS_OK;
}

static int add_listed(json_t *records, const struct earlier *earlier, const char *folder,
                      const char *key, uint64_t identity)
{
    const json_t *names = json_object_get(json_object_get(earlier->report, "result"), key);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (is_plain_name(name))
            TRY(add_if_unchanged(records, earlier, folder, name, identity));
    }
    return STATUS_OK;
}

/* A report belongs to the spec that wrote its files. */
static int add_report(json_t *records, const struct earlier *earlier)
{
    json_t *result = json_object_get(earlier->report, "result");
    const char *first = json_string_value(json_array_get(json_object_get(result, "files"), 0));
    json_t *record = json_incref(json_object_get(json_object_get(result, "written"), first));
    if (!record)
        TRY(pack_record(&record, earlier->identity, (struct stamp){0}));
    json_object_set_new(records, EARLIER_REPORT, record);
    return STATUS_OK;
}

/* A report has the spec's path as it was typed. */
static bool names_spec(const json_t *report, const struct spec *spec)
{
    const char *path, *job;
    if (json_unpack((json_t *)report, "{s:s, s:s}", "spec", &path, "job", &job) ||
        strcmp(job, job_name_text(spec->job)))
        return false;
    return *path == '/' ? is_same_file(path, spec->path)
                        : !strcmp(basename(path), basename(spec->path));
}

static void load_earlier(struct earlier *earlier, const struct output *output)
{
    static const char *const names[] = {OUTPUT_WORK_FOLDER "/committed.json", EARLIER_REPORT};
    for (size_t i = 0; i < COUNT_OF(names) && !earlier->report; i++) {
        char path[PATH_MAX];
        struct stat about;
        if (!path_join(path, output->dir, names[i]) && !stat(path, &about))
            *earlier =
                (struct earlier){json_load_file(path, 0, NULL), seconds_of(about.st_mtim), 0};
    }
}

int written_earlier(json_t **records, const struct output *output, const struct spec *spec)
{
    struct earlier earlier = {0};
    *records = json_object();
    load_earlier(&earlier, output);
    int status =
        names_spec(earlier.report, spec) ? identity_of_spec(spec, &earlier.identity) : STATUS_OK;
    if (!status)
        status = add_listed(*records, &earlier, output->dir, "files", earlier.identity);
    if (!status)
        status = add_listed(*records, &earlier, output->dir, "reused_files", 0);
    if (!status && earlier.report)
        status = add_report(*records, &earlier);
    json_decref(earlier.report);
    return status;
}
