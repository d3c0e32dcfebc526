#include "run/files/output.h"

#include "base/folder.h"
#include "base/paths.h"
#include "base/status.h"
#include "run/files/commit.h"

#include <unistd.h>

int output_name(struct output *output, const char *dir)
{
    *output = (struct output){0};
    TRY(path_join(output->work, dir, OUTPUT_WORK_FOLDER));
    snprintf(output->dir, sizeof output->dir, "%s", dir);
    TRY(path_join(output->stage, output->work, "stage"));
    TRY(path_join(output->ready, output->work, "ready"));
    TRY(path_join(output->committed, output->work, "committed.json"));
    TRY(path_join(output->checkpoint, output->work, "checkpoint"));
    return path_join(output->scratch_link, output->work, "scratch");
}

int output_open(struct output *output, const char *dir)
{
    char lock_path[PATH_MAX];
    TRY(output_name(output, dir));
    TRY(path_join(lock_path, output->work, "lock"));
    TRY(folder_make(output->work));
    TRY(lock_try(&output->lock, lock_path));
    return output->lock.held ? commit_complete(output) : STATUS_OK;
}

int output_empty_stage(const struct output *output)
{
    TRY(folder_remove(output->stage));
    return folder_make(output->stage);
}

int output_track_scratch(const struct output *output, const char *dir)
{
    char earlier_dir[PATH_MAX];
    ssize_t length = readlink(output->scratch_link, earlier_dir, sizeof earlier_dir - 1);
    earlier_dir[length < 0 ? 0 : length] = '\0';
    struct scratch earlier;
    TRY(scratch_adopt(&earlier, earlier_dir));
    scratch_remove(&earlier);
    unlink(output->scratch_link);
    /* Some file systems have no links; `matfit clean` also searches the scratch folders. */
    if (symlink(dir, output->scratch_link) && errno != EPERM && errno != EOPNOTSUPP)
        return fail_errno(STATUS_SYSTEM, "%s: cannot create", output->scratch_link);
    return STATUS_OK;
}

void output_close(struct output *output)
{
    if (!output->lock.held)
        return;
    folder_remove(output->stage);
    if (access(output->scratch_link, F_OK))
        unlink(output->scratch_link);
    lock_release(&output->lock);
    rmdir(output->work);
}
