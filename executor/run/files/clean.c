#include "run/files/clean.h"

#include "base/folder.h"
#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"
#include "plan/storage.h"
#include "run/files/output.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int remove_found(struct cleaning *cleaning, const char *path)
{
    if (access(path, F_OK))
        return STATUS_OK;
    struct size_text size = size_text(folder_bytes(path));
    if (!cleaning->dry_run)
        TRY(folder_remove(path));
    printf("%s %s (%s)\n", cleaning->dry_run ? "would remove" : "removed", path, size.text);
    cleaning->findings++;
    return STATUS_OK;
}

static void keep_found(struct cleaning *cleaning, const char *path, const char *why,
                       const char *detail)
{
    printf("kept %s: %s%s\n", path, why, detail);
    cleaning->findings++;
}

static int clean_scratch(struct cleaning *cleaning, const char *dir)
{
    struct scratch scratch;
    TRY(scratch_adopt(&scratch, dir));
    if (scratch.lock.holder[0])
        keep_found(cleaning, dir, "in use by ", scratch.lock.holder);
    lock_abandon(&scratch.lock);
    return scratch.dir[0] ? remove_found(cleaning, dir) : STATUS_OK;
}

static int clean_unfinished(struct cleaning *cleaning, const struct output *output)
{
    TRY(remove_found(cleaning, output->stage));
    if (cleaning->checkpoints)
        TRY(remove_found(cleaning, output->checkpoint));
    else if (!access(output->checkpoint, F_OK))
        keep_found(cleaning, output->checkpoint, "the job resumes from it; ",
                   "--checkpoints removes it");
    char dir[PATH_MAX];
    return realpath(output->scratch_link, dir) ? clean_scratch(cleaning, dir) : STATUS_OK;
}

static int clean_output(struct cleaning *cleaning, const char *dir)
{
    char work[PATH_MAX];
    TRY(path_join(work, dir, OUTPUT_WORK_FOLDER));
    if (access(work, F_OK))
        return STATUS_OK;
    struct output output;
    int status = output_open(&output, dir);
    if (!status && !output.lock.held)
        keep_found(cleaning, work, "in use by ", output.lock.holder);
    else if (!status)
        status = clean_unfinished(cleaning, &output);
    if (cleaning->dry_run)
        lock_release(&output.lock);
    output_close(&output);
    return status;
}

static int clean_entry(void *cleaning, const char *parent, const char *name)
{
    char dir[PATH_MAX];
    if (strncmp(name, SCRATCH_PREFIX, strlen(SCRATCH_PREFIX)))
        return STATUS_OK;
    TRY(path_join(dir, parent, name));
    return clean_scratch(cleaning, dir);
}

static int search_for_scratch(struct cleaning *cleaning, const char *parent)
{
    return access(parent, F_OK) && errno == ENOENT ? STATUS_OK
                                                   : folder_each(parent, clean_entry, cleaning);
}

static int search_scratch_of(struct cleaning *cleaning, const struct spec *spec)
{
    struct storage storage;
    TRY(storage_find(&storage, spec, cleaning->site_path));
    return search_for_scratch(cleaning, storage.scratch);
}

static int clean_place(struct cleaning *cleaning, const char *place)
{
    struct stat about;
    if (stat(place, &about))
        return fail_errno(STATUS_INPUT, "%s", place);
    if (S_ISDIR(about.st_mode)) {
        TRY(clean_output(cleaning, place));
        return search_for_scratch(cleaning, place);
    }
    struct spec spec;
    TRY(spec_parse(&spec, place, NULL, &(struct spec_substitutions){0}));
    int status = clean_output(cleaning, spec.output.dir);
    if (!status)
        status = search_scratch_of(cleaning, &spec);
    spec_free(&spec);
    return status;
}

int clean(struct cleaning *cleaning, char *const *places, int count)
{
    if (!count)
        TRY(search_scratch_of(cleaning, &(struct spec){0}));
    for (int i = 0; i < count; i++)
        TRY(clean_place(cleaning, places[i]));
    if (!cleaning->findings)
        puts("nothing to remove");
    return STATUS_OK;
}
