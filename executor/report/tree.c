#include "report/usage.h"

#include <dirent.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, counted from 1. */
enum { PARENT = 4, FLAGS = 9, USER_TICKS = 14, LAST_TICKS = 17, ADDRESS_SPACE = 23, STAT_FIELDS };
enum { FORKED_WITHOUT_EXEC = 0x40 };

static bool read_stat(pid_t pid, unsigned long long fields[STAT_FIELDS])
{
    char text[1024];
    kernel_text(text, sizeof text, "/proc/%d/stat", pid);
    char *cursor = strrchr(text, ')');
    if (!cursor || strlen(cursor) < sizeof ") R")
        return false;
    cursor += strlen(") R");
    for (int field = PARENT; field < STAT_FIELDS; field++)
        fields[field] = strtoull(cursor, &cursor, 10);
    return true;
}

static void read_memory(struct tree_member *member)
{
    char text[4096];
    kernel_text(text, sizeof text, "/proc/%d/status", member->pid);
    member->resident = fmax(0, 1024 * number_after(text, "\nVmRSS:"));
    member->high_water = fmax(member->resident, 1024 * number_after(text, "\nVmHWM:"));
}

static bool is_member(const struct tree *tree, pid_t pid)
{
    for (int i = 0; i < tree->count; i++)
        if (tree->members[i].pid == pid)
            return true;
    return false;
}

/* The last process id handed out, or 0 where the kernel does not say. */
static long newest_pid(void)
{
    char text[128];
    kernel_text(text, sizeof text, "/proc/loadavg");
    const char *last = strrchr(text, ' ');
    return last ? strtol(last, NULL, 10) : 0;
}

/* Not every kernel lists a process's children, so look at each process started lately. */
static void adopt_new_descendants(struct tree *tree)
{
    long from = tree->newest_pids[0], to = newest_pid();
    tree->newest_pids[0] = tree->newest_pids[1];
    tree->newest_pids[1] = to;
    DIR *processes = to && from == to ? NULL : opendir("/proc");
    if (!processes)
        return;
    unsigned long long fields[STAT_FIELDS];
    for (struct dirent *entry; tree->count < TREE_MAX && (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        bool is_new = from < to ? pid > from : pid > from || pid <= to;
        if (pid && is_new && !is_member(tree, pid) && read_stat(pid, fields) &&
            is_member(tree, (pid_t)fields[PARENT]))
            tree->members[tree->count++] = (struct tree_member){.pid = pid};
    }
    closedir(processes);
}

static double cpu_seconds(int who, double *high_water)
{
    struct rusage usage;
    getrusage(who, &usage);
    *high_water = 1024.0 * (double)usage.ru_maxrss;
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           1e-6 * (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

static double own_and_reaped_seconds(double *reaped_high_water)
{
    double unused;
    return cpu_seconds(RUSAGE_SELF, &unused) + cpu_seconds(RUSAGE_CHILDREN, reaped_high_water);
}

void tree_start(struct tree *tree)
{
    long newest = newest_pid();
    *tree =
        (struct tree){.members = {{.pid = getpid()}}, .count = 1, .newest_pids = {newest, newest}};
    /* After `exec matfit run` these still hold what the script's earlier commands used. */
    tree->cpu_before = own_and_reaped_seconds(&tree->reaped_high_water);
}

/* Reads a member anew and adds a descendant's CPU time. False when it has gone. */
static bool refresh(struct tree_member *member, unsigned long long own_address_space, double *cpu)
{
    unsigned long long fields[STAT_FIELDS];
    if (member->pid != getpid()) {
        if (!read_stat(member->pid, fields))
            return false;
        for (int field = USER_TICKS; field <= LAST_TICKS; field++)
            *cpu += (double)fields[field] / (double)sysconf(_SC_CLK_TCK);
        /* Inside posix_spawn a child shows this process's memory as its own. */
        if (fields[FLAGS] & FORKED_WITHOUT_EXEC && fields[ADDRESS_SPACE] == own_address_space)
            return true;
    }
    read_memory(member);
    return true;
}

/* A spike between samples shows as a raised high-water mark. It is added to what the other
 * processes held both before and after, since their own peaks may have come at other moments. */
void tree_sample(struct tree *tree)
{
    adopt_new_descendants(tree);
    unsigned long long own[STAT_FIELDS] = {0};
    read_stat(getpid(), own);
    double reaped, cpu = own_and_reaped_seconds(&reaped);
    double resident = 0, steady = 0, spike = 0;
    int alive = 0;
    for (int i = 0; i < tree->count; i++) {
        struct tree_member before = tree->members[i], now = before;
        if (!refresh(&now, own[ADDRESS_SPACE], &cpu))
            continue;
        double held = fmin(before.resident, now.resident);
        if (now.high_water > before.high_water)
            spike = fmax(spike, now.high_water - held);
        resident += now.resident;
        steady += held;
        tree->members[alive++] = now;
    }
    tree->count = alive;
    /* A child's mark starts from ours, so only a higher one is its own. */
    if (reaped > fmax(tree->reaped_high_water, tree->members[0].high_water))
        spike = fmax(spike, reaped);
    tree->reaped_high_water = reaped;
    tree->recent_peak = fmax(resident, steady + spike);
    tree->peak = fmax(tree->peak, tree->recent_peak);
    tree->cpu_seconds = fmax(tree->cpu_seconds, cpu - tree->cpu_before);
}
