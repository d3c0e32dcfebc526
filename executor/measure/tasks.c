#include "measure/tasks.h"

#include "base/folder.h"
#include "base/json.h"
#include "base/paths.h"
#include "base/slurm_text.h"
#include "base/status.h"
#include "report/nodes.h"
#include "report/seal.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { NAME_SIZE = 96, MOST_NAMESAKES = 100000 };

static int numbered(char path[PATH_MAX], const struct tasks *tasks, const char *kind, int number)
{
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%s-%d", kind, number);
    return path_join(path, tasks->meeting, name);
}

/* `*joined` is false when this rank has been there before. */
static int join(struct tasks *tasks, const char *name, bool *joined)
{
    char path[PATH_MAX];
    TRY(path_join(tasks->meeting, tasks->folder, name));
    TRY(folder_make(tasks->meeting));
    TRY(numbered(path, tasks, "task", tasks->rank));
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if ((*joined = fd >= 0))
        close(fd);
    return *joined || errno == EEXIST ? STATUS_OK : fail_errno(STATUS_SYSTEM, "%s", path);
}

/* A script may measure several commands, and each gets a folder. */
static int make_new_folder(struct tasks *tasks, const char *run, const char *meeting)
{
    bool is_ours = false;
    for (int number = 1; !is_ours && number < MOST_NAMESAKES; number++) {
        snprintf(tasks->folder, PATH_MAX, number > 1 ? "matfit-%s-%d" : "matfit-%s", run, number);
        is_ours = !mkdir(tasks->folder, 0777);
        if (!is_ours && errno != EEXIST)
            return fail_errno(STATUS_SYSTEM, "cannot make %s", tasks->folder);
        if (tasks->count > 1 &&
            (!folder_has(tasks->folder, "report.json") || folder_has(tasks->folder, meeting)))
            TRY(join(tasks, meeting, &is_ours));
    }
    return is_ours ? STATUS_OK : fail(STATUS_SYSTEM, "too many folders like %s", tasks->folder);
}

/* Only an earlier report of ours is replaced. */
static int spare(const char *folder, const char *name)
{
    char path[PATH_MAX];
    TRY(path_join(path, folder, name));
    json_t *report = seal_is_intact(path) ? json_load_file(path, 0, NULL) : NULL;
    bool is_ours = json_is_array(json_object_get(report, "command"));
    json_decref(report);
    return is_ours || !folder_has(folder, name) ? STATUS_OK : folder_set_aside(folder, name);
}

static int use_named_folder(struct tasks *tasks, const char *named, const char *meeting)
{
    snprintf(tasks->folder, PATH_MAX, "%s", named);
    TRY(folder_make(named));
    if (!tasks->rank)
        TRY(spare(named, "report.json"));
    bool joined = true;
    if (tasks->count > 1)
        TRY(join(tasks, meeting, &joined));
    return joined ? STATUS_OK : fail(STATUS_INPUT, "%s is in use by this step", named);
}

static int open_folder(struct tasks *tasks, const char *named)
{
    char run[NAME_SIZE / 2], meeting[NAME_SIZE], absolute[PATH_MAX];
    long job = variable_number("SLURM_JOB_ID", 0), step = variable_number("SLURM_STEP_ID", -1);
    if (job)
        snprintf(run, sizeof run, step < 0 ? "%ld" : "%ld.%ld", job, step);
    else
        strftime(run, sizeof run, "%Y%m%d-%H%M%S", localtime(&(time_t){time(NULL)}));
    snprintf(meeting, sizeof meeting, "tasks-%s-%ld", run,
             variable_number("SLURM_RESTART_COUNT", 0));
    TRY(named ? use_named_folder(tasks, named, meeting) : make_new_folder(tasks, run, meeting));
    if (!realpath(tasks->folder, absolute))
        return fail_errno(STATUS_SYSTEM, "%s", tasks->folder);
    memcpy(tasks->folder, absolute, PATH_MAX);
    return STATUS_OK;
}

int tasks_open(struct tasks *tasks, const char *named)
{
    *tasks = (struct tasks){.count = (int)variable_number("SLURM_STEP_NUM_TASKS", 1)};
    tasks->rank = tasks->count > 1 ? (int)variable_number("SLURM_PROCID", 0) : 0;
    int status = open_folder(tasks, named);
    if (status)
        tasks->folder[0] = '\0';
    return status;
}

static int count_entries(const char *folder, const char *prefix)
{
    int count = 0;
    DIR *listing = opendir(folder);
    if (!listing)
        return 0;
    for (struct dirent *entry; (entry = readdir(listing));)
        count += !strncmp(entry->d_name, prefix, strlen(prefix));
    closedir(listing);
    return count;
}

/* Counted from 0; -1 on failure. A listing may be stale on a shared file system, but only one
 * mkdir of a name succeeds. */
static int take_place(const struct tasks *tasks)
{
    char path[PATH_MAX];
    for (int place = count_entries(tasks->meeting, "ended-");
         !numbered(path, tasks, "ended", place); place++) {
        if (!mkdir(path, 0777))
            return place;
        if (errno != EEXIST)
            break;
    }
    return -1;
}

static json_t *gather(const struct tasks *tasks, int *wait_status)
{
    json_t *nodes = json_array();
    *wait_status = 0;
    for (int rank = 0; nodes && rank < tasks->count; rank++) {
        char path[PATH_MAX];
        json_t *task = numbered(path, tasks, "task", rank) ? NULL : json_load_file(path, 0, NULL);
        if (!*wait_status)
            *wait_status = (int)json_integer_at(task, "wait_status");
        json_object_del(task, "wait_status");
        if (task) {
            nodes_add_task(nodes, task);
        } else {
            json_decref(nodes);
            nodes = NULL;
        }
    }
    return nodes;
}

json_t *tasks_meet(const struct tasks *tasks, json_t *figures, int *wait_status)
{
    char path[PATH_MAX];
    json_object_set_new(figures, "wait_status", json_integer(*wait_status));
    bool left = tasks->folder[0] && !numbered(path, tasks, "task", tasks->rank) &&
                !json_dump_file(figures, path, JSON_COMPACT);
    json_decref(figures);
    if (!left || take_place(tasks) != tasks->count - 1)
        return NULL;
    json_t *nodes = gather(tasks, wait_status);
    folder_remove(tasks->meeting);
    return nodes;
}

bool tasks_are_missing(const struct tasks *tasks)
{
    int present = tasks->folder[0] ? count_entries(tasks->meeting, "task-") : 1;
    return present && present < tasks->count;
}
