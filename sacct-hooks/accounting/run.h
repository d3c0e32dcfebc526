/* One run of a job: what Slurm, the record and the report say of it, and what follows from that.
 * What is unknown is "" or NAN. Strings point into the text that they were read from. */
#ifndef MATFIT_ACCOUNTING_RUN_H
#define MATFIT_ACCOUNTING_RUN_H

#include "record.h"

/* Slurm's figures, over all the steps. */
struct step_usage {
    double cpu_seconds;        /* TotalCPU, as seff sums it */
    double polled_cpu_seconds; /* also counts what killed and running steps have used */
    /* Of the step that used the most memory. */
    double mem, tasks, largest_task;
    /* Steps that overlap add up: the most in all, and the most that one node can have had. */
    double mem_together, node_mem;
    double node_mem_asked;          /* by those that asked for less than the job has */
    double count, shortest_seconds; /* of those that srun started */
    double busy_gpus, gpu_mem;
    const char *killed_step; /* the first that was killed for memory */
    double killed_step_limit;
    bool some_unfinished, some_failed;
    bool lists_gpu_use; /* if only as zero */
};

enum ending {
    ENDING_PENDING,
    ENDING_RUNNING,
    ENDING_COMPLETED,
    ENDING_REQUEUED,
    /* From here on, the job wants submitting again. */
    ENDING_MEMORY,
    ENDING_TIMEOUT,
    ENDING_CANCELLED,
    ENDING_NODE_LOST,
    ENDING_PREEMPTED,
    ENDING_STOPPED, /* by matfit, at a checkpoint */
    ENDING_NO_FIT,
    ENDING_FAILED,
};

struct figure {
    double value;
    const char *source;
};

enum resource { RESOURCE_CPU, RESOURCE_MEM, RESOURCE_GPU, RESOURCES };

enum grouping { BY_USER, BY_ACCOUNT, BY_PARTITION, BY_SCRIPT, GROUPINGS };

struct job_run {
    /* The two numbers of an id like 12_3 or 12+1; the second is -1 where there is none. */
    long leader, part;
    bool in_slurm;      /* false: known from a report file alone */
    bool names_cluster; /* it is among the runs of several */
    long raw_id, cancelled_by;
    const char *id, *cluster, *user, *group, *account, *partition, *qos, *state, *reason;
    const char *name, *admin_comment, *node_list, *work_dir, *submit_line;
    const char *comment; /* the user's part */
    struct learn_mark learn_mark;
    double submitted, start, end, elapsed, time_limit, exit_code, signal;
    double nodes, cpus, gpus, mem; /* allocated in all; requested while pending */
    const char *resources;         /* the same, as Slurm lists them */
    double cpus_asked;
    struct step_usage steps;
    int number, count; /* among the runs of its job */

    bool has_record;
    struct record record;
    json_t *report;   /* owned; NULL when it is not to be had */
    json_t *jobstats; /* owned; kept only for jobs shown in full */

    /* Set by run_assess. */
    enum ending ending;
    struct figure cpu_seconds, mem_peak, gpu_utilization, gpu_mem_peak;
    bool peak_is_exact; /* matfit measured all of the job, so no spike is missing */
    double efficiency[RESOURCES];
    double hours[RESOURCES], idle_hours[RESOURCES]; /* of a core, a GiB, a GPU, in the window */
    double bill, waste, waste_of[RESOURCES];        /* in policy_unit() */

    const struct job_run *next[GROUPINGS]; /* in each of its groups; set by totals_find */
};

struct runs {
    struct job_run *items;
    size_t count;
};

static inline const struct job_run *runs_end(const struct runs *runs)
{
    return runs->count ? runs->items + runs->count : runs->items;
}

/* Seconds since the epoch. */
struct period {
    double since, until;
};

/* Nothing is known of it yet. */
void run_clear(struct job_run *run);

/* A cleared run; NULL without memory. */
struct job_run *runs_add(struct runs *runs);
void runs_free(struct runs *runs);

/* Takes the record out of the comment, in place. */
void run_set_comment(struct job_run *run, char *comment);

/* Orders them by job and start, drops repeats and inherited records, and numbers each job's runs.
 */
void runs_arrange(struct runs *runs);

/* Takes the report over, with the record made from it in `line`, which must last. */
void run_adopt_report(struct job_run *run, json_t *report, char line[], size_t size);

bool run_is_active(const struct job_run *run);

/* Whether matfit's figures stand for the whole job, not for one of its script's commands. */
bool run_is_all_matfit(const struct job_run *run);

/* Whether its record is of `matfit run`, not of `matfit measure`. */
bool run_is_planned(const struct job_run *run);

/* The physical cores among its CPUs, where matfit's record tells and stands for the whole job. */
double run_cores(const struct job_run *run);

/* Whether Slurm saw memory that matfit did not, and so something else ran too. */
bool slurm_saw_more_mem(const struct record *record, const struct step_usage *steps);

/* `keep_jobstats`: whether the figures for each node and GPU will be wanted. */
void run_assess(struct job_run *run, struct period window, bool keep_jobstats);

/* It completed, and not by going on after a step that failed. Only then does it show what the work
 * needs. */
bool run_did_its_work(const struct job_run *run);

/* Its GPUs' busy share lately, or else so far. */
double run_gpu_use_now(const struct job_run *run);
bool run_has_idle_gpus(const struct job_run *run);

/* The array's id, or 0; and the task's, or -1 while it has none. */
long run_array(const struct job_run *run, long *task);

/* NAN for the year that Slurm gives a job without a limit. */
double time_limit_or_none(double seconds);

/* A sum stays NAN until something known is added to it. */
void add_known(double *sum, double amount);

int compare_ids(const struct job_run *a, const struct job_run *b);

/* For sorting: the most first, and the unknown last. */
int compare_waste(double first, double second);

#endif
