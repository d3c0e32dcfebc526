/* A user has one table on a node, in shared memory. An entry stands for as long as its process
 * holds a lock on it, so a kill leaves none behind. The lock on place 0 guards the whole. */
#include "report/peers.h"

#include "base/sizes.h"
#include "base/slurm_text.h"
#include "report/process.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { PLACES = 1024, TRIES = 5, NAME_SIZE = 48 };

struct entry {
    long job, step; /* the step is -1 unless it has several tasks */
    unsigned long node;
    pid_t pid;
    bool has_peers;
    double own, others; /* its peak, and the most that the others' have added up to beside it */
    double all;
};

static struct entry table[PLACES];

static off_t offset_of(int place)
{
    return place * (off_t)sizeof *table;
}

static bool lock(int fd, int command, short type, int place)
{
    struct flock range = {.l_type = type, .l_start = offset_of(place), .l_len = 1};
    return !TEMP_FAILURE_RETRY(fcntl(fd, command, &range));
}

/* By another process. A count of 0 runs to the end. */
static bool is_taken(int fd, int place, int count)
{
    struct flock range = {.l_type = F_WRLCK, .l_start = offset_of(place), .l_len = count};
    return !fcntl(fd, F_GETLK, &range) && range.l_type != F_UNLCK;
}

static bool store(int fd, int place)
{
    return pwrite(fd, &table[place], sizeof *table, offset_of(place)) == sizeof *table;
}

/* Reads the table, and lists the places of the job's live entries. Returns how many. */
static int find_job(const struct peers *peers, int places[PLACES])
{
    int filled = (int)(pread(peers->fd, table, sizeof table, 0) / (ssize_t)sizeof *table),
        count = 0;
    const struct entry *own = &table[peers->place];
    for (int place = 1; place < filled; place++)
        if (table[place].job == own->job && table[place].node == own->node &&
            (place == peers->place || is_taken(peers->fd, place, 1)))
            places[count++] = place;
    return count;
}

static const char *table_name(char name[NAME_SIZE])
{
    snprintf(name, NAME_SIZE, "/matfit-measure-1-%u", geteuid());
    return name;
}

/* Returns it locked, or -1. The last to leave may have just removed the one that was opened. */
static int open_table(void)
{
    for (int i = 0; i < TRIES; i++) {
        int fd = shm_open(table_name((char[NAME_SIZE]){0}), O_RDWR | O_CREAT | O_NONBLOCK, 0600);
        struct stat about;
        if (fd < 0)
            break;
        if (!fstat(fd, &about) && about.st_uid == geteuid() && lock(fd, F_SETLKW, F_WRLCK, 0) &&
            !fstat(fd, &about) && about.st_nlink)
            return fd;
        close(fd);
    }
    return -1;
}

/* One host may be several nodes, of several clusters. */
static unsigned long node_digest(void)
{
    static const char *const NAMES[] = {"SLURM_CLUSTER_NAME", "SLURM_CONF", "SLURMD_NODENAME"};
    unsigned long digest = 0;
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        const char *value = getenv(NAMES[i]);
        if (value)
            digest = crc32(digest, (const Bytef *)value, strlen(value));
    }
    return digest;
}

static bool is_ancestor(pid_t pid)
{
    struct process_stat stat = {.parent = getppid()};
    while (stat.parent > 1 && stat.parent != pid && process_stat(stat.parent, &stat))
        continue;
    return stat.parent == pid;
}

void peers_join(struct peers *peers)
{
    *peers = (struct peers){0};
    if (variable_number("SLURM_JOB_ID", -1) <= 0 || (peers->fd = open_table()) < 0)
        return;
    int place = 1, places[PLACES];
    while (place < PLACES && !lock(peers->fd, F_SETLK, F_WRLCK, place))
        place++;
    if (place < PLACES)
        table[place] = (struct entry){.job = variable_number("SLURM_JOB_ID", -1),
                                      .step = variable_number("SLURM_STEP_NUM_TASKS", -1) > 1
                                                  ? variable_number("SLURM_STEP_ID", -1)
                                                  : -1,
                                      .node = node_digest(),
                                      .pid = getpid()};
    if (place == PLACES || !store(peers->fd, place)) {
        close(peers->fd);
        return;
    }
    peers->place = place;
    /* An ancestor that is measuring counts this process's memory already. */
    for (int i = 0, count = find_job(peers, places); i < count; i++)
        peers->were_seen |= is_ancestor(table[places[i]].pid);
    if (peers->were_seen)
        peers_leave(peers);
    else
        lock(peers->fd, F_SETLK, F_UNLCK, 0);
}

/* Each writes into the others' entries too, since it may be gone before they look. */
void peers_update(struct peers *peers, double own_peak)
{
    if (!peers->place || !lock(peers->fd, F_SETLKW, F_WRLCK, 0))
        return;
    int places[PLACES], count = find_job(peers, places);
    struct entry *own = &table[peers->place];
    bool is_news = own_peak > own->own, has_peers = false;
    own->own = own_peak;
    double sum = 0, all = 0;
    for (int i = 0; i < count; i++) {
        sum += table[places[i]].own;
        has_peers |= count > 1 && (own->step < 0 || table[places[i]].step != own->step);
    }
    for (int i = 0; i < count; i++) {
        struct entry *entry = &table[places[i]];
        entry->others = fmax(entry->others, sum - entry->own);
        all = fmax(all, fmax(entry->all, entry->own + entry->others));
    }
    for (int i = 0; is_news && i < count; i++) {
        table[places[i]].all = all;
        table[places[i]].has_peers |= has_peers;
        store(peers->fd, places[i]);
    }
    peers->were_seen |= own->has_peers;
    peers->peak = all;
    lock(peers->fd, F_SETLK, F_UNLCK, 0);
}

void peers_leave(struct peers *peers)
{
    if (!peers->place)
        return;
    if (lock(peers->fd, F_SETLKW, F_WRLCK, 0) && !is_taken(peers->fd, 1, 0))
        shm_unlink(table_name((char[NAME_SIZE]){0}));
    close(peers->fd);
    peers->place = 0;
}
