#include "report/hooks.h"

#include "base/meter.h"
#include "base/program.h"
#include "base/status.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHANNEL_FD = 3, QUESTIONS_FD = 4, MOST_WORDS = 24 };

/* The reply has the same number, by which one that came too late is told apart. */
struct question {
    int number, count;
    double seconds;
    char words[2 * PATH_MAX]; /* one after another, each with its NUL */
};

struct reply {
    int number;
    struct answer answer;
};

struct outcome {
    int spawn_error, wait_status;
    bool timed_out;
    char errors[256];
};

/* In a process group of its own, so that a timeout ends what it started too. */
static struct outcome run_hook(char *const *command, double timeout_seconds, int error_fd)
{
    pid_t pid;
    sigset_t none;
    sigemptyset(&none);
    struct program_setup setup = {
        {STREAM_INHERITED, STREAM_INHERITED, error_fd}, .own_group = true, .blocked = &none};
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

static struct outcome run_record_hook(char *const *command, double timeout_seconds)
{
    int error_fd = memfd_create("errors", MFD_CLOEXEC);
    if (error_fd < 0)
        return (struct outcome){.spawn_error = errno};
    struct outcome outcome = run_hook(command, timeout_seconds, error_fd);
    if (pread(error_fd, outcome.errors, sizeof outcome.errors - 1, 0) > 0)
        outcome.errors[strcspn(outcome.errors, "\n")] = '\0';
    close(error_fd);
    return outcome;
}

static bool serve_round(const struct hooks *hooks)
{
    char request;
    if (recv(CHANNEL_FD, &request, 1, 0) != 1)
        return false;
    struct outcome outcomes[HOOKS_CAPACITY] = {0};
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    for (int i = 0; i < hooks->count; i++)
        outcomes[i] = !i && hooks->first_is_record
                          ? run_record_hook(hooks->commands[i], hooks->timeout_seconds)
                          : run_hook(hooks->commands[i], hooks->timeout_seconds, STREAM_INHERITED);
    send(CHANNEL_FD, outcomes, sizeof outcomes, MSG_NOSIGNAL);
    return true;
}

/* No answer is no failure of the run, so it must not stay on record as one. */
static void run_question(struct answer *answer, const char *const *argv, double seconds)
{
    struct program_output output;
    bool had_failed = *failure_message();
    int status = program_run(&output, argv, seconds);
    answer->exit_code = status ? -1 : output.exit_code;
    snprintf(answer->errors, sizeof answer->errors, "%.255s",
             status ? failure_message() : output.errors);
    snprintf(answer->text, sizeof answer->text, "%s", output.text ? output.text : "");
    free(output.text);
    if (status && !had_failed)
        failure_clear();
}

static bool serve_question(void)
{
    struct question question;
    if (recv(QUESTIONS_FD, &question, sizeof question, 0) != sizeof question)
        return false;
    const char *argv[MOST_WORDS + 1] = {0};
    for (int i = 0; i < question.count; i++)
        argv[i] = i ? strchr(argv[i - 1], '\0') + 1 : question.words;
    struct reply reply = {.number = question.number};
    failure_clear();
    run_question(&reply.answer, argv, question.seconds);
    send(QUESTIONS_FD, &reply, sizeof reply, MSG_NOSIGNAL);
    return true;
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
static _Noreturn void serve(const struct hooks *hooks, int channel, int questions)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_NAME, "matfit-hooks");
    dup2(hooks->report_fd, STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    questions = fcntl(questions, F_DUPFD, QUESTIONS_FD + 1); /* out of the next call's way */
    dup2(channel, CHANNEL_FD);
    dup2(questions, QUESTIONS_FD);
    fcntl(CHANNEL_FD, F_SETFD, FD_CLOEXEC);
    fcntl(QUESTIONS_FD, F_SETFD, FD_CLOEXEC);
    close_files_above(QUESTIONS_FD);
    struct pollfd ready[] = {{.fd = CHANNEL_FD, .events = POLLIN},
                             {.fd = QUESTIONS_FD, .events = POLLIN}};
    while (TEMP_FAILURE_RETRY(poll(ready, 2, -1)) > 0 &&
           (ready[0].revents ? serve_round(hooks) : serve_question()))
        continue;
    _exit(0);
}

static bool open_channel(int ends[2])
{
    return !socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends);
}

void hooks_start(struct hooks *hooks)
{
    if (!hooks->count)
        return;
    int rounds[2] = {-1, -1}, questions[2] = {-1, -1};
    hooks->report_fd = memfd_create("report.json", MFD_CLOEXEC);
    bool ready = hooks->report_fd >= 0 && open_channel(rounds) && open_channel(questions);
    pid_t pid = ready ? fork() : -1;
    if (pid == 0)
        serve(hooks, rounds[1], questions[1]);
    if (pid < 0)
        warning("cannot run the accounting hooks: %s", strerror(errno));
    if (ready) {
        close(rounds[1]);
        close(questions[1]);
    }
    hooks->channel = rounds[0];
    hooks->questions = questions[0];
    hooks->launcher = pid > 0 ? pid : 0;
}

void hooks_ask(struct hooks *hooks, struct answer *answer, const char *const *argv, double seconds)
{
    if (!hooks->launcher) {
        run_question(answer, argv, seconds);
        return;
    }
    static int asked;
    struct question question = {.number = ++asked, .seconds = seconds};
    for (size_t used = 0; *argv && question.count < MOST_WORDS && used < sizeof question.words;
         question.count++)
        used += snprintf(question.words + used, sizeof question.words - used, "%s", *argv++) + 1;
    struct reply reply = {0};
    struct pollfd readable = {.fd = hooks->questions, .events = POLLIN};
    double deadline = meter_now() + hooks->count * hooks->timeout_seconds + seconds + 1;
    bool alive =
        send(hooks->questions, &question, sizeof question, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
    while (alive && reply.number != asked && meter_now() < deadline)
        if (poll(&readable, 1, 1000) > 0)
            alive = recv(hooks->questions, &reply, sizeof reply, 0) == sizeof reply;
    *answer = reply.number == asked ? reply.answer : (struct answer){-1, "no answer in time", ""};
}

static bool warn_of_failure(const char *program, struct outcome outcome, double timeout_seconds)
{
    /* A job that is cancelled keeps the record that it had. */
    if (strstr(outcome.errors, "already finished"))
        return false;
    if (outcome.spawn_error)
        warning("hook %s: cannot run: %s", program, strerror(outcome.spawn_error));
    else if (outcome.timed_out)
        warning("hook %s: stopped after %g s; the job goes on", program, timeout_seconds);
    else if (outcome.wait_status && *outcome.errors)
        warning("Slurm did not take this job's record into its Comment (%s); the job goes on, and "
                "matfit-seff will read its report.json",
                outcome.errors);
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
    close(hooks->questions);
    close(hooks->report_fd);
    hooks->launcher = 0;
}
