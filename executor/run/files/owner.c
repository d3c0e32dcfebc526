#include "run/files/owner.h"

#include "base/file.h"
#include "base/slurm_text.h"
#include "report/process.h"
#include "run/slurm/slurm_job.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WORD_BYTES = 72 };

struct owner {
    char host[WORD_BYTES];
    char machine[WORD_BYTES]; /* one boot and one namespace of process ids */
    char pid[WORD_BYTES];
    char started[WORD_BYTES]; /* tells a process from a later one with its id */
    char job[WORD_BYTES], restart[WORD_BYTES];
};

static struct owner this_process(void)
{
    struct owner owner = {.host = "unknown"};
    gethostname(owner.host, sizeof owner.host - 1);
    char boot[40];
    kernel_text(boot, sizeof boot, "/proc/sys/kernel/random/boot_id");
    struct stat pids = {0};
    stat("/proc/self/ns/pid", &pids);
    snprintf(owner.machine, WORD_BYTES, "%.36s/%ju", boot, (uintmax_t)pids.st_ino);
    snprintf(owner.pid, WORD_BYTES, "%d", getpid());
    struct process_stat process = {0};
    process_stat(getpid(), &process);
    snprintf(owner.started, WORD_BYTES, "%lld", process.start_ticks);
    snprintf(owner.job, WORD_BYTES, "%ld", variable_number("SLURM_JOB_ID", 0));
    snprintf(owner.restart, WORD_BYTES, "%d", slurm_job_restarts());
    return owner;
}

void owner_text(char *text, size_t capacity)
{
    struct owner me = this_process();
    snprintf(text, capacity, "host=%s machine=%s pid=%s started=%s job=%s restart=%s\n", me.host,
             me.machine, me.pid, me.started, me.job, me.restart);
}

static bool parse(const char *text, struct owner *owner)
{
    return sscanf(text, "host=%71s machine=%71s pid=%71s started=%71s job=%71s restart=%71s",
                  owner->host, owner->machine, owner->pid, owner->started, owner->job,
                  owner->restart) == 6;
}

bool owner_is_named(const char *text)
{
    return parse(text, &(struct owner){0});
}

enum owner_state owner_state(const char *text)
{
    struct owner owner, me = this_process();
    if (!parse(text, &owner))
        return OWNER_UNKNOWN;
    if (!strcmp(owner.machine, me.machine)) {
        struct process_stat process;
        bool runs =
            process_stat((pid_t)strtol(owner.pid, NULL, 10), &process) && !process.is_zombie;
        return runs && process.start_ticks == strtoll(owner.started, NULL, 10) ? OWNER_ALIVE
                                                                               : OWNER_GONE;
    }
    bool earlier_run = !strcmp(owner.job, me.job) && strcmp(owner.restart, me.restart);
    return earlier_run ? OWNER_GONE : OWNER_UNKNOWN;
}

void owner_describe(const char *text, char *description, size_t capacity)
{
    struct owner owner;
    if (!parse(text, &owner))
        snprintf(description, capacity, "another process");
    else if (strcmp(owner.job, "0"))
        snprintf(description, capacity, "job %s on %s", owner.job, owner.host);
    else
        snprintf(description, capacity, "process %s on %s", owner.pid, owner.host);
}
