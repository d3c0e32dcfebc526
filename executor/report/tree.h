/* What this process and its descendants have used so far. NAN stands for unknown. */
#ifndef MATFIT_REPORT_TREE_H
#define MATFIT_REPORT_TREE_H

#include "report/process.h"

struct tree_member {
    pid_t pid;
    struct process_stat stat;
    struct process_memory memory;
    double most_file; /* the most page cache that it has had mapped */
    bool is_mapping;  /* at the last sample it was mapping a file in */
    /* The part of its memory that others count, and whether the kernel said so. */
    double shared;
    bool shared_is_known;
    double held; /* what it adds to the tree */
};

struct tree {
    /* Someone else's command: mapped files and pages shared since a fork are taken out. matfit's
     * own plan has its libraries in it, so there all that is resident counts. */
    bool is_foreign;
    struct tree_member *members; /* this process first */
    int count;
    long newest_pids[2]; /* at the last two samples */
    bool had_launcher, had_shared_mapping;
    double reaped_high_water, cpu_before, shm_before, io_before[IO_COUNTERS];
    double started, sharing_seconds; /* by meter_now; spent on asking what is shared */
    struct {
        double bytes, faults;
    } asked; /* the members' totals when the kernel was last asked what they share */
    struct {
        double high_water, tree_bytes;
        bool is_mapping;
    } largest; /* of the member with the highest mark, when it last rose */
    /* Since then, the most that a member's ended children had touched, and what the rest held. */
    struct ended_child {
        double touched, others;
    } ended;
    double recent_peak; /* since the caller last zeroed it */
    double peak, cpu_seconds, io[IO_COUNTERS];
};

void tree_start(struct tree *tree, bool is_foreign);
void tree_sample(struct tree *tree);
void tree_sample_io(struct tree *tree);
bool tree_has(const struct tree *tree, pid_t pid);
void tree_free(struct tree *tree);

#endif
