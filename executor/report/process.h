/* One process, as /proc describes it. Sizes are bytes. */
#ifndef MATFIT_REPORT_PROCESS_H
#define MATFIT_REPORT_PROCESS_H

#include <stdbool.h>
#include <sys/types.h>

struct process_stat {
    pid_t parent;
    long long start_ticks; /* since the boot */
    bool is_thread, is_zombie;
    bool is_fork;       /* it has not called exec, so it may share its parent's pages */
    bool is_blocked;    /* as a parent is until its vfork child calls exec */
    bool is_launcher;   /* srun, whose tasks are no descendants of it */
    double cpu_seconds; /* with its reaped children's */
    double faults, reaped_faults, address_space, resident;
};

struct process_memory {
    double resident, high_water;
    double file, shmem; /* parts of `resident`; the first is page cache */
};

enum { IO_DISK_READ, IO_DISK_WRITTEN, IO_READ, IO_WRITTEN, IO_COUNTERS };

/* False when it has gone. */
bool process_stat(pid_t pid, struct process_stat *stat);
struct process_memory process_memory(pid_t pid);

/* Its memory outside the page cache, with each shared page divided among those that map it. NAN
 * when the kernel does not say. It walks the page tables, at about 10 ms for each GiB. */
double process_proportional_bytes(pid_t pid);

/* Adds its counters, which include its reaped children's. */
void process_add_io(pid_t pid, double io[IO_COUNTERS]);

/* Whether it has loaded CUDA's driver. */
bool process_has_cuda(pid_t pid);

/* Whether process ids here differ from the host's, as in a container. */
bool process_ids_are_private(void);

/* The last process id handed out, or 0 where the kernel does not say. */
long process_newest(void);

#endif
