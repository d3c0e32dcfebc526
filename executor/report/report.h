/* Reporting on a run: samples what it uses, shows progress, writes report.json and gives it to
 * the hooks. There is one per process. Only report_start must come from the main thread. */
#ifndef MATFIT_REPORT_REPORT_H
#define MATFIT_REPORT_REPORT_H

#include "report/hooks.h"

#include <jansson.h>
#include <stdbool.h>

struct plan;
struct site;

enum run_state {
    RUN_RUNNING,
    RUN_DONE,
    RUN_FAILED,
    RUN_STOPPED,  /* at a checkpoint, or with nothing to save */
    RUN_REQUEUED, /* stopped, and about to ask Slurm for another run */
};

/* What the run was given. All but `nodes` are for each node. */
struct report_allocation {
    int cpus, gpus, nodes;
    double mem_bytes; /* NAN for no limit */
};

/* Everything it points to must last until report_end, and so must the names of phases. */
struct report_setup {
    const struct site *site; /* NULL for the defaults */
    const char *job;         /* "lu"; NULL when the spec could not be read */
    const char *spec_path;
    const char *user_set; /* resources the user set, as in "mem,time"; NULL when unknown */
    int restart;          /* 0 for the first run */
    bool follower;        /* a rank past the first: it only measures, for report_node */
    bool quiet;           /* no progress and no conclusion */
    bool prints;          /* report_end prints the final report */
    /* For `matfit measure`, which has no plan. */
    char *const *command;
    struct report_allocation allocation;
    const char *partial; /* what of the job is not measured: "tasks" or "nodes"; or NULL */
};

/* Starts the meters. Call it while the process is small and has one thread: it forks the process
 * that runs the hooks. It cannot fail; what cannot be measured is reported as unknown. */
void report_start(const struct report_setup *setup);

/* Once the output folder exists and is this run's own; until then no report.json is written.
 * `scratch_dir` is watched for its size, and may be NULL. Both are copied. */
void report_folders(const char *output_dir, const char *scratch_dir);

/* At the first plan and at each change. Nothing of `plan` is kept. */
void report_plan(const struct plan *plan);

/* Samples the process tree now. */
void report_look(void);

/* This node's figures so far, as a small object for the first rank. */
json_t *report_node(void);

/* On the first rank, before report_finish: every rank's report_node, in order, with null for one
 * that was not heard from. Borrowed. */
void report_nodes(json_t *nodes);

/* Makes this task, of any rank, the one that reports on all those in `nodes`. */
void report_for_all(json_t *nodes, const char *partial);

/* Writes the final report, with failure_message() unless the state is RUN_DONE, and waits for the
 * hooks. `result` is borrowed and may be NULL. It may be called again, as when a requeue is
 * refused. Fails only when report.json cannot be written. */
int report_finish(enum run_state state, int exit_status, json_t *result);

/* After the last report_finish: finds the lines for conclusion_print. */
void report_conclude(void);

/* Ends the hook process and frees everything. A job that still runs in another thread may go on
 * calling report_folders and report_plan, to no effect. */
void report_end(void);

/* Runs one of Slurm's clients where the hooks run: see hooks_ask. */
void report_ask(struct answer *answer, const char *const *argv, double seconds);

#endif
