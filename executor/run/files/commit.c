#include "run/files/commit.h"

#include "base/folder.h"
#include "base/json.h"
#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/factors.h"
#include "report/seal.h"
#include "run/files/written.h"
#include "store/json_file.h"

#include <string.h>
#include <sys/stat.h>

/* Shaped like a report: {"result": {"files": [...], "reused_files": [...], "written": {...}},
 * "set_aside": [...], "displaced": [...], "previous": FOLDER}. */
#define JOURNAL ".journal"
#define REPLACED ".replaced"

static bool lists(const json_t *names, const char *name)
{
    for (size_t i = 0; i < json_array_size(names); i++)
        if (!strcmp(json_string_value(json_array_get(names, i)), name))
            return true;
    return false;
}

static bool reads(const struct input_spec *input, const char *path)
{
    bool found = is_same_file(input->path, path);
    for (int i = 1; i < input->path_count && !found; i++)
        found = is_same_file(input->paths[i], path);
    return found;
}

static bool is_input(const struct spec *spec, const char *folder, const char *name)
{
    char path[PATH_MAX], factors[PATH_MAX];
    return !path_join(path, folder, name) &&
           (reads(&spec->matrix, path) || reads(&spec->target, path) ||
            reads(&spec->coefficients, path) || reads(&spec->weights, path) ||
            is_same_file(spec->model, path) ||
            (spec->factors && !path_join(factors, spec->factors, FACTORS_FOLDER) &&
             is_same_file(factors, path)));
}

/* What becomes of each name. */
struct journal {
    json_t *files, *reused, *written;
    json_t *set_aside; /* to NAME.previous */
    json_t *displaced; /* another spec's result, to a folder of its own */
    const struct spec *spec;
};

static int add_result(void *context, const char *stage, const char *name)
{
    struct journal *journal = context;
    json_t *record;
    if (*name == '.')
        return STATUS_OK;
    TRY(written_record(&record, journal->spec, stage, name));
    json_object_set_new(journal->written, name, record);
    return json_array_append_new(journal->files, json_string(name))
               ? fail(STATUS_SYSTEM, "no memory to list the results")
               : STATUS_OK;
}

static void sort_out(struct journal *journal, const char *dir, const struct spec *spec,
                     json_t *earlier)
{
    json_t *entry, *own = json_object_iter_value(json_object_iter(journal->written));
    const char *name;
    size_t i;
    json_array_foreach(journal->files, i, entry)
    {
        name = json_string_value(entry);
        if (folder_has(dir, name) && (!json_object_get(earlier, name) || is_input(spec, dir, name)))
            json_array_append(journal->set_aside, entry);
    }
    json_object_foreach(earlier, name, entry)
    {
        bool rewritten = lists(journal->files, name) || !strcmp(name, EARLIER_REPORT);
        if (!rewritten && is_input(spec, dir, name)) {
            json_array_append_new(journal->reused, json_string(name));
            json_object_set(journal->written, name, entry);
        } else if (!lists(journal->set_aside, name) &&
                   (!rewritten || !written_by_same_spec(entry, own))) {
            json_array_append_new(journal->displaced, json_string(name));
        }
    }
}

static json_t *free_folder_name(const char *dir)
{
    char name[32] = "previous";
    for (int number = 2; folder_has(dir, name); number++)
        snprintf(name, sizeof name, "previous.%d", number);
    return json_string(name);
}

int commit_stage(const struct output *output, const struct spec *spec, json_t *result)
{
    char path[PATH_MAX];
    TRY(path_join(path, output->stage, JOURNAL));
    struct journal names = {json_array(), json_array(), json_object(),
                            json_array(), json_array(), spec};
    json_t *earlier = NULL;
    int status = folder_each(output->stage, add_result, &names);
    if (!status)
        status = written_earlier(&earlier, output, spec);
    sort_out(&names, output->dir, spec, earlier);
    json_decref(earlier);
    json_t *journal =
        json_pack("{s:{s:o,s:o,s:o},s:o,s:o,s:o}", "result", "files", names.files, "reused_files",
                  names.reused, "written", names.written, "set_aside", names.set_aside, "displaced",
                  names.displaced, "previous", free_folder_name(output->dir));
    if (!status)
        status = json_file_replace(path, journal, 0);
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

/* A rename replaces a file, but not a folder that holds some. */
static int move_in(const struct output *output, const char *name)
{
    char path[PATH_MAX], replaced[PATH_MAX];
    struct stat about;
    TRY(path_join(path, output->ready, name));
    if (lstat(path, &about))
        return STATUS_OK;
    if (S_ISDIR(about.st_mode) && folder_has(output->dir, name)) {
        TRY(path_join(replaced, output->ready, REPLACED));
        TRY(folder_make(replaced));
        TRY(folder_move(output->dir, name, replaced, name));
    }
    return folder_move(output->ready, name, output->dir, name);
}

static int displace(const struct output *output, const json_t *names, const char *folder_name)
{
    char folder[PATH_MAX];
    if (!json_array_size(names) || !is_plain_name(folder_name))
        return STATUS_OK;
    TRY(path_join(folder, output->dir, folder_name));
    TRY(folder_make(folder));
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        const char *new_name = strcmp(name, EARLIER_REPORT) ? name : "report.json";
        if (folder_has(output->dir, name) && !folder_has(folder, new_name))
            TRY(folder_move(output->dir, name, folder, new_name));
    }
    folder_sync(folder);
    fprintf(stderr, "matfit: the result of a different spec is now in %s\n", folder);
    return STATUS_OK;
}

/* One of the journal's lists, after dropping what is no plain name. */
static const json_t *plain_names(json_t *journal, const char *key)
{
    json_t *names = json_at(journal, key);
    for (size_t i = json_array_size(names); i-- > 0;)
        if (!is_plain_name(json_string_value(json_array_get(names, i))))
            json_array_remove(names, i);
    return names;
}

/* Each step does nothing when an interrupted attempt has done it. */
static int replay(const struct output *output, json_t *journal)
{
    const json_t *files = plain_names(journal, "result.files");
    const json_t *set_aside = plain_names(journal, "set_aside");
    for (size_t i = 0; i < json_array_size(set_aside); i++) {
        const char *name = json_string_value(json_array_get(set_aside, i));
        bool moved_in = lists(files, name) && !folder_has(output->ready, name);
        if (!moved_in && folder_has(output->dir, name))
            TRY(folder_set_aside(output->dir, name));
    }
    TRY(displace(output, plain_names(journal, "displaced"), json_text_at(journal, "previous")));
    for (size_t i = 0; i < json_array_size(files); i++)
        TRY(move_in(output, json_string_value(json_array_get(files, i))));
    folder_sync(output->dir);
    return folder_move(output->ready, JOURNAL, output->work, basename(output->committed));
}

int commit_complete(const struct output *output)
{
    if (folder_has(output->ready, JOURNAL)) {
        char path[PATH_MAX];
        TRY(path_join(path, output->ready, JOURNAL));
        json_error_t error;
        json_t *journal = json_load_file(path, 0, &error);
        if (!journal)
            return fail(STATUS_SYSTEM, "%s: damaged (%s); remove %s", path, error.text,
                        output->ready);
        int status = replay(output, journal);
        json_decref(journal);
        TRY(status);
    }
    return folder_remove(output->ready);
}

int commit_spare_reports(const struct output *output)
{
    static const char *const names[] = {"report.json", EARLIER_REPORT};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char path[PATH_MAX];
        TRY(path_join(path, output->dir, names[i]));
        if (folder_has(output->dir, names[i]) && !seal_is_intact(path))
            TRY(folder_set_aside(output->dir, names[i]));
    }
    return STATUS_OK;
}
