#include "run/files/input_version.h"

#include "base/folder.h"
#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"

#include <stdio.h>
#include <sys/stat.h>

#define MOST_HASHED_AT_A_STOP (256 * MIB)

struct version {
    uint64_t change_times;
    uint64_t contents; /* 0 when they were not read */
    uint64_t other_files;
};

int input_version_read(struct file_marks *marks, const struct spec *spec, bool whole)
{
    const struct input_spec *each[] = EACH_INPUT(spec);
    *marks = (struct file_marks){0};
    for (int i = 0; i < SPEC_INPUTS; i++)
        TRY(fingerprint_marks(each[i], whole, marks));
    return STATUS_OK;
}

/* False when there is no file. A damaged one matches no input. */
static bool load(const char *path, struct version *version)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    if (fread(version, sizeof *version, 1, file) != 1)
        *version = (struct version){0};
    fclose(file);
    return true;
}

static int save(const char *path, struct version version)
{
    FILE *file = fopen(path, "we");
    if (!file || (fwrite(&version, sizeof version, 1, file) != 1) | fclose(file))
        return fail_errno(STATUS_SYSTEM, "%s: cannot write", path);
    return STATUS_OK;
}

/* Leaves the hash out if the files have changed since `version`, or change meanwhile. */
static int add_contents(struct version *version, const struct spec *spec)
{
    struct file_marks read, after;
    TRY(input_version_read(&read, spec, true));
    TRY(input_version_read(&after, spec, false));
    version->contents = after.change_times == version->change_times ? read.contents : 0;
    return STATUS_OK;
}

int input_version_check(const char *checkpoint, const struct spec *spec, struct file_marks began,
                        uint64_t other_files)
{
    char path[PATH_MAX], state[PATH_MAX];
    struct stat about;
    struct version saved = {0}, now = {began.change_times, 0, other_files};
    TRY(path_join(path, checkpoint, "inputs"));
    TRY(path_join(state, checkpoint, "state"));
    if (!stat(state, &about)) {
        /* Version 0.1.0 kept no record. */
        bool same = load(path, &saved) ? saved.change_times == now.change_times
                                       : began.last_change <= about.st_mtim.tv_sec * 1000000000 +
                                                                  about.st_mtim.tv_nsec;
        now.contents = saved.contents;
        /* Hash the contents even if none were saved, for the next run: a script may copy its inputs
         * afresh each time. */
        if (!same)
            TRY(add_contents(&now, spec));
        if (saved.other_files != other_files ||
            (!same && (!saved.contents || saved.contents != now.contents))) {
            warning("starting over: an input has changed since the checkpoint%s",
                    saved.contents ? "" : ", or was copied or moved");
            TRY(folder_remove(checkpoint));
        }
    }
    TRY(folder_make(checkpoint));
    return save(path, now);
}

void input_version_complete(const char *checkpoint, const struct spec *spec)
{
    char path[PATH_MAX];
    struct version version;
    struct file_marks marks;
    if (!path_join(path, checkpoint, "inputs") && load(path, &version) && !version.contents &&
        !input_version_read(&marks, spec, false) && marks.bytes <= MOST_HASHED_AT_A_STOP &&
        !add_contents(&version, spec) && version.contents)
        save(path, version);
}
