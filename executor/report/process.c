#include "report/process.h"

#include "base/file.h"
#include "report/usage.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, counted from 1. */
// clang-format off
enum {
    PARENT = 4, FLAGS = 9, FAULTS = 10, REAPED_FAULTS = 11, USER_TICKS = 14, LAST_TICKS = 17,
    START_TICKS = 22, ADDRESS_SPACE = 23, RESIDENT_PAGES = 24, EXIT_SIGNAL = 38, STAT_FIELDS
};
// clang-format on
enum { FORKED_WITHOUT_EXEC = 0x40 };

bool process_stat(pid_t pid, struct process_stat *stat)
{
    char text[1024];
    kernel_text(text, sizeof text, "/proc/%d/stat", pid);
    char *cursor = strrchr(text, ')');
    if (!cursor || strlen(cursor) < sizeof ") R")
        return false;
    *stat = (struct process_stat){.is_blocked = cursor[2] == 'D',
                                  .is_zombie = cursor[2] == 'Z',
                                  .is_launcher = strstr(text, " (srun) ")};
    cursor += strlen(") R");
    long long fields[STAT_FIELDS];
    for (int field = PARENT; field < STAT_FIELDS; field++)
        fields[field] = strtoll(cursor, &cursor, 10);
    stat->parent = (pid_t)fields[PARENT];
    stat->start_ticks = fields[START_TICKS];
    stat->is_thread = fields[EXIT_SIGNAL] == -1;
    stat->is_fork = fields[FLAGS] & FORKED_WITHOUT_EXEC;
    for (int field = USER_TICKS; field <= LAST_TICKS; field++)
        stat->cpu_seconds += (double)fields[field] / (double)sysconf(_SC_CLK_TCK);
    stat->faults = (double)fields[FAULTS];
    stat->reaped_faults = (double)fields[REAPED_FAULTS];
    stat->address_space = (double)fields[ADDRESS_SPACE];
    stat->resident = (double)fields[RESIDENT_PAGES] * getpagesize();
    return true;
}

static double bytes_after(const char *text, const char *key)
{
    return fmax(0, 1024 * number_after(text, key));
}

struct process_memory process_memory(pid_t pid)
{
    char text[8192];
    kernel_text(text, sizeof text, "/proc/%d/status", pid);
    double resident = bytes_after(text, "\nVmRSS:");
    return (struct process_memory){resident, fmax(resident, bytes_after(text, "\nVmHWM:")),
                                   bytes_after(text, "\nRssFile:"),
                                   bytes_after(text, "\nRssShmem:")};
}

/* Before Linux 5.3 there is only the total, with the mapped files in it. */
double process_proportional_bytes(pid_t pid)
{
    char text[2048];
    kernel_text(text, sizeof text, "/proc/%d/smaps_rollup", pid);
    double parts = number_after(text, "\nPss_Anon:") + number_after(text, "\nPss_Shmem:");
    return 1024 * fmin(parts, number_after(text, "\nPss:"));
}

void process_add_io(pid_t pid, double io[IO_COUNTERS])
{
    static const char *const KEYS[IO_COUNTERS] = {
        "\nread_bytes:", "\nwrite_bytes:", "rchar:", "wchar:"};
    char text[512];
    if (kernel_text(text, sizeof text, "/proc/%d/io", pid))
        for (int i = 0; i < IO_COUNTERS; i++)
            io[i] = fmax(io[i], 0) + number_after(text, KEYS[i]);
}

bool process_has_cuda(pid_t pid)
{
    char line[PATH_MAX];
    snprintf(line, sizeof line, "/proc/%d/maps", pid);
    FILE *maps = fopen(line, "re");
    if (!maps)
        return false;
    bool has = false;
    while (!has && fgets(line, sizeof line, maps))
        has = strstr(line, "/libcuda.so");
    fclose(maps);
    return has;
}

bool process_ids_are_private(void)
{
    static const ino_t PROC_PID_INIT_INO = 0xEFFFFFFC;
    struct stat namespace;
    return stat("/proc/self/ns/pid", &namespace) || namespace.st_ino != PROC_PID_INIT_INO;
}

long process_newest(void)
{
    char text[128];
    kernel_text(text, sizeof text, "/proc/loadavg");
    const char *last = strrchr(text, ' ');
    return last ? strtol(last, NULL, 10) : 0;
}
