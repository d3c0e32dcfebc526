/* Usage: peak_rss FILE COMMAND...
 * Runs COMMAND, writes the peak memory of its whole process tree to FILE, in bytes, and exits with
 * its status. The peak is the larger of the polled sum of resident sets and page tables, and the
 * kernel's exact high-water mark for any one process. A helper may live for less than the time
 * between two polls, so each process is also held for a sample as it exits. */
#include <dirent.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { POLL_MICROSECONDS = 2000, MAX_PROCESSES = 4096, FORKED_WITHOUT_EXEC = 0x40 };

struct process {
    int pid, parent;
    unsigned flags;
    unsigned long virtual_bytes;
};

static bool read_process(int pid, struct process *process)
{
    char path[64], line[1024];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *file = fopen(path, "r");
    if (!file)
        return false;
    const char *after_name = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    fclose(file);
    process->pid = pid;
    return after_name && sscanf(after_name,
                                ") %*c %d %*s %*s %*s %*s %u %*s %*s %*s %*s %*s %*s %*s %*s %*s "
                                "%*s %*s %*s %*s %lu",
                                &process->parent, &process->flags, &process->virtual_bytes) == 3;
}

static uint64_t resident_bytes(int pid)
{
    char path[64], line[256];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    FILE *file = fopen(path, "r");
    if (!file)
        return 0;
    uint64_t total = 0;
    while (fgets(line, sizeof line, file))
        if (!strncmp(line, "VmRSS:", 6) || !strncmp(line, "VmPTE:", 6))
            total += strtoull(line + 6, NULL, 10) << 10;
    fclose(file);
    return total;
}

/* Between vfork and exec, a child shows its parent's memory as its own. */
static bool borrows_memory(const struct process *child, const struct process *parent)
{
    return child->flags & FORKED_WITHOUT_EXEC && child->virtual_bytes == parent->virtual_bytes;
}

static uint64_t tree_bytes(const struct process *root, const struct process *all, int count)
{
    uint64_t total = resident_bytes(root->pid);
    for (int i = 0; i < count; i++)
        if (all[i].parent == root->pid && !borrows_memory(&all[i], root))
            total += tree_bytes(&all[i], all, count);
    return total;
}

/* Descendants are younger than the root, so older processes need no look until the ids wrap. */
static uint64_t sample(int root_pid)
{
    static struct process all[MAX_PROCESSES];
    struct process root;
    DIR *folder = opendir("/proc");
    if (!folder)
        return 0;
    int count = 0;
    for (struct dirent *entry; count < MAX_PROCESSES && (entry = readdir(folder));) {
        int pid = (int)strtol(entry->d_name, NULL, 10);
        if (pid > root_pid || (pid > 0 && pid < root_pid - MAX_PROCESSES * 4))
            count += read_process(pid, &all[count]);
    }
    closedir(folder);
    return read_process(root_pid, &root) ? tree_bytes(&root, all, count) : 0;
}

static pid_t start_traced(char **command)
{
    pid_t child = fork();
    if (child == 0) {
        raise(SIGSTOP);
        execvp(command[0], command);
        perror(command[0]);
        _exit(127);
    }
    if (child < 0 || waitpid(child, NULL, WUNTRACED) < 0 ||
        ptrace(PTRACE_SEIZE, child, 0, (long)(PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXIT)) ||
        kill(child, SIGCONT)) {
        perror("peak_rss");
        exit(127);
    }
    return child;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: peak_rss FILE COMMAND...\n", stderr);
        return 2;
    }
    pid_t child = start_traced(argv + 2);
    uint64_t peak = 0;
    int status = 0;
    struct rusage usage = {0};
    for (;;) {
        pid_t changed = wait4(-1, &status, WNOHANG | __WALL, &usage);
        if (changed < 0 || (changed == child && !WIFSTOPPED(status)))
            break;
        clock_t start = clock();
        uint64_t now = sample(child);
        peak = now > peak ? now : peak;
        bool is_event = status >> 16;
        if (changed && WIFSTOPPED(status))
            ptrace(PTRACE_CONT, changed, 0, is_event ? 0L : (long)WSTOPSIG(status));
        /* Among many processes a sample is slow: keep to a twentieth of a core. */
        if (!changed)
            usleep(POLL_MICROSECONDS + 20 * (clock() - start));
    }
    uint64_t largest_process = (uint64_t)usage.ru_maxrss << 10;
    FILE *out = fopen(argv[1], "w");
    if (!out) {
        perror(argv[1]);
        return 1;
    }
    fprintf(out, "%ju\n", (uintmax_t)(peak > largest_process ? peak : largest_process));
    fclose(out);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
