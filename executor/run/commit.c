#include "run/commit.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/factors.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* {"result": {"files": [...], "reused_files": [...]}, "set_aside": [...]}: shaped like a report. */
#define JOURNAL ".journal"
#define REPLACED ".replaced"

static bool exists(const char *folder, const char *name)
{
    char path[PATH_MAX];
    struct stat about;
    return !path_join(path, folder, name) && !lstat(path, &about);
}

static bool lists(const json_t *names, const char *name)
{
    for (size_t i = 0; i < json_array_size(names); i++)
        if (!strcmp(json_string_value(json_array_get(names, i)), name))
            return true;
    return false;
}

/* These come from files that anyone may have edited, so only plain names pass. */
static void add_names(json_t *names, const json_t *more)
{
    for (size_t i = 0; i < json_array_size(more); i++) {
        const char *name = json_string_value(json_array_get(more, i));
        if (name && name[0] && name[0] != '.' && !strchr(name, '/') && !lists(names, name))
            json_array_append_new(names, json_string(name));
    }
}

static json_t *earlier_names(const struct output *output)
{
    static const char *const records[] = {OUTPUT_WORK_FOLDER "/committed.json", "report.json",
                                          "report.previous.json"};
    json_t *names = json_array();
    for (size_t i = 0; i < COUNT_OF(records) && !json_array_size(names); i++) {
        char path[PATH_MAX];
        if (path_join(path, output->dir, records[i]))
            continue;
        json_t *record = json_load_file(path, 0, NULL), *result = json_object_get(record, "result");
        add_names(names, json_object_get(result, "files"));
        add_names(names, json_object_get(result, "reused_files"));
        json_decref(record);
    }
    return names;
}

static bool same_file(const char *path, const struct stat *about)
{
    struct stat other;
    return path && !stat(path, &other) && other.st_dev == about->st_dev &&
           other.st_ino == about->st_ino;
}

static bool is_input(const struct spec *spec, const char *folder, const char *name)
{
    char path[PATH_MAX], factors[PATH_MAX];
    struct stat about;
    if (path_join(path, folder, name) || stat(path, &about))
        return false;
    return same_file(spec->matrix.path, &about) || same_file(spec->target.path, &about) ||
           same_file(spec->coefficients.path, &about) ||
           (spec->factors && !path_join(factors, spec->factors, FACTORS_FOLDER) &&
            same_file(factors, &about));
}

/* Coefficients mean nothing without the model.json beside them. */
static bool describes_input(const struct spec *spec, const char *folder, const char *name)
{
    const char *slash = spec->coefficients.path ? strrchr(spec->coefficients.path, '/') : NULL;
    return slash && !strcmp(name, "model.json") && is_input(spec, folder, slash + 1);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static int list_stage(const struct output *output, json_t *files)
{
    struct dirent **entries;
    int count = scandir(output->stage, &entries, is_visible, alphasort);
    if (count < 0)
        return fail_errno(STATUS_SYSTEM, "%s: cannot list", output->stage);
    for (int i = 0; i < count; i++) {
        json_array_append_new(files, json_string(entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return STATUS_OK;
}

static void sort_out(const struct output *output, const struct spec *spec, const json_t *files,
                     json_t *reused, json_t *set_aside)
{
    json_t *earlier = earlier_names(output), *entry;
    size_t i;
    json_array_foreach(files, i, entry)
    {
        const char *name = json_string_value(entry);
        if (exists(output->dir, name) &&
            (!lists(earlier, name) || is_input(spec, output->dir, name)))
            json_array_append(set_aside, entry);
    }
    json_array_foreach(earlier, i, entry)
    {
        const char *name = json_string_value(entry);
        bool read = is_input(spec, output->dir, name) || describes_input(spec, output->dir, name);
        if (!lists(files, name) && exists(output->dir, name))
            json_array_append(read ? reused : set_aside, entry);
    }
    json_decref(earlier);
}

static int write_journal(const struct output *output, const json_t *journal)
{
    char path[PATH_MAX];
    TRY(path_join(path, output->stage, JOURNAL));
    char *text = json_dumps(journal, 0);
    int status = text ? file_replace(path, text, strlen(text))
                      : fail(STATUS_SYSTEM, "%s: no memory to write it", path);
    free(text);
    return status;
}

int commit_stage(const struct output *output, const struct spec *spec, json_t *result)
{
    json_t *files = json_array(), *reused = json_array(), *set_aside = json_array();
    int status = list_stage(output, files);
    sort_out(output, spec, files, reused, set_aside);
    json_t *journal = json_pack("{s:{s:o,s:o},s:o}", "result", "files", files, "reused_files",
                                reused, "set_aside", set_aside);
    if (!status)
        status = write_journal(output, journal);
    folder_sync(output->stage);
    lock_confirm(&output->lock);
    if (!status && rename(output->stage, output->ready))
        status = fail_errno(STATUS_SYSTEM, "%s: cannot rename", output->stage);
    folder_sync(output->work);
    if (!status)
        status = commit_complete(output);
    if (!status)
        json_object_update(result, json_object_get(journal, "result"));
    json_decref(journal);
    return status;
}

static int move(const char *from_folder, const char *from_name, const char *to_folder,
                const char *to_name)
{
    char from[PATH_MAX], to[PATH_MAX];
    TRY(path_join(from, from_folder, from_name));
    TRY(path_join(to, to_folder, to_name));
    if (rename(from, to))
        return fail_errno(STATUS_SYSTEM, "%s: cannot move to %s", from, to);
    return STATUS_OK;
}

/* A rename replaces a file, but not a folder that holds some. */
static int move_in(const struct output *output, const char *name)
{
    char path[PATH_MAX], replaced[PATH_MAX];
    struct stat about;
    TRY(path_join(path, output->ready, name));
    if (lstat(path, &about))
        return STATUS_OK;
    if (S_ISDIR(about.st_mode) && exists(output->dir, name)) {
        TRY(path_join(replaced, output->ready, REPLACED));
        TRY(folder_make(replaced));
        TRY(move(output->dir, name, replaced, name));
    }
    return move(output->ready, name, output->dir, name);
}

/* Each step does nothing when an interrupted attempt has done it. */
static int replay(const struct output *output, const json_t *files, const json_t *aside)
{
    for (size_t i = 0; i < json_array_size(aside); i++) {
        const char *name = json_string_value(json_array_get(aside, i));
        bool moved_in = lists(files, name) && !exists(output->ready, name);
        if (!moved_in && exists(output->dir, name))
            TRY(folder_set_aside(output->dir, name));
    }
    for (size_t i = 0; i < json_array_size(files); i++)
        TRY(move_in(output, json_string_value(json_array_get(files, i))));
    folder_sync(output->dir);
    return move(output->ready, JOURNAL, output->work, basename(output->committed));
}

int commit_complete(const struct output *output)
{
    if (exists(output->ready, JOURNAL)) {
        char path[PATH_MAX];
        TRY(path_join(path, output->ready, JOURNAL));
        json_error_t error;
        json_t *journal = json_load_file(path, 0, &error);
        if (!journal)
            return fail(STATUS_SYSTEM, "%s: damaged (%s); remove %s", path, error.text,
                        output->ready);
        json_t *files = json_array(), *aside = json_array();
        add_names(files, json_object_get(json_object_get(journal, "result"), "files"));
        add_names(aside, json_object_get(journal, "set_aside"));
        int status = replay(output, files, aside);
        json_decref(files);
        json_decref(aside);
        json_decref(journal);
        TRY(status);
    }
    return folder_remove(output->ready);
}
