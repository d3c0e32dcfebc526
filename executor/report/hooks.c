#include "report/hooks.h"

#include "base/meter.h"
#include "base/program.h"
#include "base/status.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHANNEL_FD = 3 };

struct outcome {
    int spawn_error, wait_status;
    bool timed_out;
};

/* In a process group of its own, so that a timeout ends what it started too. */
static struct outcome run_hook(char *const *command, double timeout_seconds)
{
    pid_t pid;
    sigset_t none;
    sigemptyset(&none);
    struct program_setup setup = {{STREAM_INHERITED, STREAM_INHERITED, STREAM_INHERITED},
                                  .own_group = true,
                                  .blocked = &none};
    lseek(STDIN_FILENO, 0, SEEK_SET);
    if (program_start(&pid, (const char *const *)command, setup))
        return (struct outcome){.spawn_error = errno};
    struct outcome outcome = {0};
    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    double deadline = meter_now() + timeout_seconds;
    while (waitpid(pid, &outcome.wait_status, WNOHANG) == 0) {
        if (meter_now() > deadline) {
            /* Not waited for: one stuck in a dead file system would hold the job up. */
            kill(-pid, SIGKILL);
            outcome.timed_out = true;
            break;
        }
        sigtimedwait(&child_ended, NULL, &(struct timespec){.tv_nsec = 50000000});
    }
    return outcome;
}

static void close_files_above(int kept)
{
    DIR *files = opendir("/proc/self/fd");
    if (!files)
        return;
    for (struct dirent *entry; (entry = readdir(files));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > kept && fd != dirfd(files))
            close(fd);
    }
    closedir(files);
}

/* Keeps none of the executor's files, its locks among them, and ends when the executor does. */
static _Noreturn void serve(const struct hooks *hooks, int channel)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_NAME, "matfit-hooks");
    dup2(hooks->report_fd, STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    dup2(channel, CHANNEL_FD);
    fcntl(CHANNEL_FD, F_SETFD, FD_CLOEXEC);
    close_files_above(CHANNEL_FD);
    for (char request; recv(CHANNEL_FD, &request, 1, 0) == 1;) {
        struct outcome outcomes[HOOKS_CAPACITY] = {0};
        while (waitpid(-1, NULL, WNOHANG) > 0)
            continue;
        for (int i = 0; i < hooks->count; i++)
            outcomes[i] = run_hook(hooks->commands[i], hooks->timeout_seconds);
        send(CHANNEL_FD, outcomes, sizeof outcomes, MSG_NOSIGNAL);
    }
    _exit(0);
}

void hooks_start(struct hooks *hooks)
{
    if (!hooks->count)
        return;
    int ends[2] = {-1, -1};
    hooks->report_fd = memfd_create("report.json", MFD_CLOEXEC);
    bool ready =
        hooks->report_fd >= 0 && !socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends);
    pid_t pid = ready ? fork() : -1;
    if (pid == 0)
        serve(hooks, ends[1]);
    if (pid < 0)
        warning("cannot run the accounting hooks: %s", strerror(errno));
    if (ready)
        close(ends[1]);
    hooks->channel = ends[0];
    hooks->launcher = pid > 0 ? pid : 0;
}

static bool warn_of_failure(const char *program, struct outcome outcome, double timeout_seconds)
{
    if (outcome.spawn_error)
        warning("hook %s: cannot run: %s", program, strerror(outcome.spawn_error));
    else if (outcome.timed_out)
        warning("hook %s: stopped after %g s; the job goes on", program, timeout_seconds);
    else if (WIFSIGNALED(outcome.wait_status))
        warning("hook %s: %s; the job goes on", program, strsignal(WTERMSIG(outcome.wait_status)));
    else if (outcome.wait_status)
        warning("hook %s: exit %d; the job goes on", program, WEXITSTATUS(outcome.wait_status));
    return outcome.spawn_error || outcome.timed_out || outcome.wait_status;
}

bool hooks_idle(struct hooks *hooks, bool wait)
{
    if (!hooks->busy)
        return true;
    struct outcome outcomes[HOOKS_CAPACITY] = {0};
    int flags = wait ? 0 : MSG_DONTWAIT;
    if (TEMP_FAILURE_RETRY(recv(hooks->channel, outcomes, sizeof outcomes, flags)) < 0 &&
        errno == EAGAIN)
        return false;
    for (int i = 0; i < hooks->count; i++)
        if (!hooks->warned[i])
            hooks->warned[i] =
                warn_of_failure(hooks->commands[i][0], outcomes[i], hooks->timeout_seconds);
    hooks->busy = false;
    return true;
}

void hooks_run(struct hooks *hooks, const char *report)
{
    ssize_t length = (ssize_t)strlen(report);
    if (hooks->launcher && !hooks->busy)
        hooks->busy = pwrite(hooks->report_fd, report, length, 0) == length &&
                      !ftruncate(hooks->report_fd, length) &&
                      send(hooks->channel, "", 1, MSG_NOSIGNAL) == 1;
}

void hooks_stop(struct hooks *hooks)
{
    if (!hooks->launcher)
        return;
    shutdown(hooks->channel, SHUT_RDWR);
    TEMP_FAILURE_RETRY(waitpid(hooks->launcher, NULL, 0));
    close(hooks->channel);
    close(hooks->report_fd);
    hooks->launcher = 0;
}
