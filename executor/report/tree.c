#include "report/tree.h"

#include "base/arrays.h"
#include "base/file.h"
#include "base/meter.h"
#include "base/sizes.h"
#include "report/usage.h"

#include <dirent.h>
#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

/* Up to this many new process ids are tried one by one, which is cheaper than listing /proc. */
enum { FEW_NEW_PIDS = 64 };
static const double LEAST_SHARED = 8 * MIB, LEAST_MAPPING = 8 * MIB, LEAST_GROWTH = 8 * MIB;
/* Of the time so far, after a first allowance in seconds. */
static const double SHARING_SHARE = 0.002, SHARING_ALLOWANCE = 0.05;

static struct tree_member *find(const struct tree *tree, pid_t pid)
{
    for (int i = 0; i < tree->count; i++)
        if (tree->members[i].pid == pid)
            return &tree->members[i];
    return NULL;
}

bool tree_has(const struct tree *tree, pid_t pid)
{
    return find(tree, pid);
}

static void add_member(struct tree *tree, pid_t pid)
{
    struct tree_member *members = array_with_room(tree->members, tree->count, sizeof *members);
    if (!members)
        return;
    tree->members = members;
    tree->members[tree->count++] = (struct tree_member){.pid = pid};
}

static void adopt_if_descendant(struct tree *tree, pid_t pid)
{
    struct process_stat stat;
    if (!find(tree, pid) && process_stat(pid, &stat) && !stat.is_thread && find(tree, stat.parent))
        add_member(tree, pid);
}

/* Not every kernel lists a process's children, so look at each process started lately. */
static void adopt_new_descendants(struct tree *tree)
{
    long from = tree->newest_pids[0], to = process_newest();
    tree->newest_pids[0] = tree->newest_pids[1];
    tree->newest_pids[1] = to;
    if (to && from <= to && to - from <= FEW_NEW_PIDS) {
        for (long pid = from + 1; pid <= to; pid++)
            adopt_if_descendant(tree, (pid_t)pid);
        return;
    }
    DIR *processes = opendir("/proc");
    if (!processes)
        return;
    for (struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid && (from < to ? pid > from : pid > from || pid <= to))
            adopt_if_descendant(tree, pid);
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

static void read_io(const struct tree *tree, double io[IO_COUNTERS])
{
    for (int i = 0; i < IO_COUNTERS; i++)
        io[i] = NAN;
    for (int i = 0; i < tree->count; i++)
        process_add_io(tree->members[i].pid, io);
    io[IO_READ] -= kernel_bytes_read();
}

/* Of the whole node: every tmpfs, and memfd's files. */
static double shm_used_bytes(void)
{
    struct sysinfo node = {0};
    sysinfo(&node);
    return (double)node.sharedram * node.mem_unit;
}

void tree_start(struct tree *tree, bool is_foreign)
{
    long newest = process_newest();
    *tree = (struct tree){.is_foreign = is_foreign,
                          .newest_pids = {newest, newest},
                          .started = meter_now(),
                          .io = {NAN, NAN, NAN, NAN}};
    tree->shm_before = shm_used_bytes();
    add_member(tree, getpid());
    /* After `exec matfit` these still hold what the script's earlier commands used. */
    tree->cpu_before = own_and_reaped_seconds(&tree->reaped_high_water);
    read_io(tree, tree->io_before);
}

void tree_sample_io(struct tree *tree)
{
    double io[IO_COUNTERS];
    read_io(tree, io);
    for (int i = 0; i < IO_COUNTERS; i++)
        tree->io[i] = fmax(tree->io[i], io[i] - tree->io_before[i]);
}

void tree_free(struct tree *tree)
{
    free(tree->members);
}

static double own_bytes(const struct tree *tree, const struct tree_member *member)
{
    return member->memory.resident - (tree->is_foreign ? member->memory.file : 0);
}

/* Until the kernel is asked, a fork has its parent's pages but for those that it has touched. */
static double guess_shared(const struct tree *tree, const struct tree_member *member)
{
    const struct tree_member *parent = find(tree, member->stat.parent);
    if (!member->stat.is_fork || !parent)
        return 0;
    double bytes = own_bytes(tree, member);
    if (tree->is_foreign)
        return fmax(fmin(own_bytes(tree, parent), bytes - member->stat.faults * getpagesize()), 0);
    /* Inside posix_spawn a child shows its parent's memory as its own. */
    return member->stat.address_space == tree->members[0].stat.address_space ? bytes : 0;
}

/* False when it has gone. Its memory is read again only when something has moved. */
static bool refresh(const struct tree *tree, struct tree_member *member)
{
    struct tree_member before = *member;
    if (!process_stat(member->pid, &member->stat))
        return false;
    if (member->stat.faults != before.stat.faults || member->stat.resident != before.stat.resident)
        member->memory = process_memory(member->pid);
    double mapped = member->memory.file - before.memory.file;
    member->most_file = fmax(member->most_file, member->memory.file);
    /* One that is on its way out shows no memory, and was last doing what it did before. */
    if (member->memory.resident)
        member->is_mapping =
            mapped > fmax(LEAST_MAPPING, own_bytes(tree, member) - own_bytes(tree, &before));
    member->shared_is_known &= member->stat.is_fork == before.stat.is_fork;
    if (!member->shared_is_known)
        member->shared = guess_shared(tree, member);
    return true;
}

/* The kernel's answer is costly, so it is asked for only where it could raise the peak. */
static void ask_what_is_shared(struct tree *tree)
{
    double sum = 0, sharable = 0, faults = 0;
    bool in_vfork = false;
    for (const struct tree_member *member = tree->members; member < tree->members + tree->count;
         member++) {
        const struct tree_member *parent =
            member->stat.is_fork ? find(tree, member->stat.parent) : NULL;
        in_vfork |= parent && parent->stat.is_blocked && member->held < LEAST_SHARED;
        sum += own_bytes(tree, member);
        faults += member->stat.faults;
        sharable += member->stat.is_fork ? own_bytes(tree, member) : member->memory.shmem;
    }
    double start = meter_now();
    double allowed = SHARING_ALLOWANCE + SHARING_SHARE * (start - tree->started);
    bool shares = sharable >= LEAST_SHARED;
    bool is_unchanged = sum == tree->asked.bytes && faults == tree->asked.faults;
    if (shares &&
        (in_vfork || is_unchanged || sum <= tree->peak || tree->sharing_seconds > allowed))
        return;
    tree->asked.bytes = sum;
    tree->asked.faults = faults;
    double cpu = thread_cpu_seconds();
    for (struct tree_member *member = tree->members; member < tree->members + tree->count;
         member++) {
        double proportional = shares ? process_proportional_bytes(member->pid) : NAN;
        if ((member->shared_is_known = !isnan(proportional)))
            member->shared = fmax(own_bytes(tree, member) - proportional, 0);
        else
            member->shared = guess_shared(tree, member);
    }
    tree->sharing_seconds += shares ? thread_cpu_seconds() - cpu : 0;
}

/* Files in a tmpfs are memory, though in no process. Others may write there too, so no more counts
 * than the tree has written to anything but a disk, or may have filled through shared mappings. */
static double unmapped_shm_bytes(struct tree *tree)
{
    double grown = shm_used_bytes() - tree->shm_before, faults = 0;
    for (const struct tree_member *member = tree->members; member < tree->members + tree->count;
         member++) {
        grown -= member->memory.shmem;
        tree->had_shared_mapping |= member->memory.shmem >= LEAST_SHARED;
        faults += member->stat.faults + member->stat.reaped_faults;
    }
    if (grown < LEAST_GROWTH)
        return 0;
    tree_sample_io(tree);
    double mapped = tree->had_shared_mapping ? faults * getpagesize() : 0;
    return fmin(grown, mapped + fmax(0, tree->io[IO_WRITTEN] - tree->io[IO_DISK_WRITTEN]));
}

/* A member's peak between two samples, from its high-water mark. */
static double spike_of(const struct tree *tree, const struct tree_member *now,
                       const struct tree_member *before)
{
    if (now->memory.high_water == before->memory.high_water)
        return 0;
    if (!tree->is_foreign)
        return now->memory.high_water - now->shared;
    return before->is_mapping ? 0 : now->memory.high_water - now->most_file - now->shared;
}

/* `reaped` is the highest high-water mark of the descendants that have ended. A child inherits our
 * mark, so only a higher one is its own. Returns what the tree held then. */
static double reaped_peak(struct tree *tree, double reaped, double steady)
{
    bool is_news = reaped > fmax(tree->reaped_high_water, tree->members[0].memory.high_water);
    tree->reaped_high_water = reaped;
    if (!is_news || !tree->is_foreign)
        return is_news ? steady + reaped : 0;
    /* What a process that was mapping a file adds in its last moment is more of that file. */
    double unseen = reaped - tree->largest.high_water;
    if (unseen <= 0 || tree->largest.is_mapping)
        return 0;
    /* The mark may also be that of a child which came and went between two samples. */
    double with_child = tree->ended.others + fmin(tree->ended.touched, reaped);
    return fmax(tree->largest.tree_bytes + unseen, unseen > LEAST_GROWTH ? with_child : 0);
}

/* A spike between samples shows as a raised high-water mark. It is added to what the other
 * processes held both before and after, since their own peaks may have come at other moments. */
void tree_sample(struct tree *tree)
{
    adopt_new_descendants(tree);
    double reaped, cpu = own_and_reaped_seconds(&reaped);
    double steady = 0, spike = 0, highest = 0;
    bool highest_is_mapping = false, grew_at_exit = false;
    struct ended_child ended = {0};
    int alive = 0;
    for (int i = 0; i < tree->count; i++) {
        struct tree_member before = tree->members[i], now = before;
        if (!refresh(tree, &now))
            continue;
        cpu += i ? now.stat.cpu_seconds : 0;
        tree->had_launcher |= now.stat.is_launcher;
        double held = fmax(fmin(before.held, own_bytes(tree, &now) - now.shared), 0);
        spike = fmax(spike, spike_of(tree, &now, &before) - held);
        steady += held;
        ended.others += before.held;
        double reaped_faults = i ? now.stat.reaped_faults - before.stat.reaped_faults : 0;
        ended.touched = fmax(ended.touched, reaped_faults * getpagesize());
        grew_at_exit |= !now.memory.resident &&
                        before.memory.high_water >= tree->largest.high_water &&
                        (now.stat.faults - before.stat.faults) * getpagesize() > LEAST_GROWTH;
        if (now.memory.high_water > highest) {
            highest = now.memory.high_water;
            highest_is_mapping = now.is_mapping;
        }
        tree->members[alive++] = now;
    }
    if (!(tree->count = alive))
        return;
    if (tree->is_foreign)
        ask_what_is_shared(tree);
    double total = 0, largest = 0;
    for (struct tree_member *member = tree->members; member < tree->members + alive; member++) {
        total += member->held = fmax(own_bytes(tree, member) - member->shared, 0);
        largest = fmax(largest, own_bytes(tree, member));
    }
    total = fmax(total, largest) + (tree->is_foreign ? unmapped_shm_bytes(tree) : 0);
    total = fmax(total, steady + spike);
    if (grew_at_exit || highest > tree->largest.high_water + LEAST_GROWTH ||
        ended.touched > tree->ended.touched)
        tree->ended = ended;
    if (highest > tree->largest.high_water)
        tree->largest.tree_bytes = total;
    if (highest >= tree->largest.high_water) {
        tree->largest.high_water = highest;
        tree->largest.is_mapping = highest_is_mapping;
    }
    total = fmax(total, reaped_peak(tree, reaped, steady));
    tree->recent_peak = fmax(tree->recent_peak, total);
    tree->peak = fmax(tree->peak, total);
    tree->cpu_seconds = fmax(tree->cpu_seconds, cpu - tree->cpu_before);
}
