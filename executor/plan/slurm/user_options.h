/* What the user told sbatch, salloc or srun. */
#ifndef MATFIT_PLAN_SLURM_USER_OPTIONS_H
#define MATFIT_PLAN_SLURM_USER_OPTIONS_H

#include "base/slurm_options.h"
#include "base/slurm_text.h"
#include "plan/givens.h"

#define X(constant, ...) OPTION_##constant,
enum slurm_option { SLURM_OPTIONS(X) OPTION_COUNT };
#undef X

enum client { CLIENT_SBATCH, CLIENT_SALLOC, CLIENT_SRUN };

struct user_options {
    enum client client;
    const char *value[OPTION_COUNT]; /* borrowed; NULL where unset */
};

const char *user_option_name(enum slurm_option option);

/* Picks ours out of sbatch's arguments, argv[0] aside, and skips the rest. */
void user_options_parse(struct user_options *user, int argc, char **argv);
void user_options_read_environment(struct user_options *user);

/* Whether the user settled a resource, by any of the options that can. */
bool user_set_mem(const struct user_options *user);
bool user_set_cpus(const struct user_options *user);

bool user_wants_whole_nodes(const struct user_options *user);

/* How many threads of each core the job is to use; 0 for all. */
int user_threads_per_core(const struct user_options *user);

/* Whether Slurm may start a task for each socket, core and thread that the user named. */
bool user_shape_implies_tasks(const struct user_options *user);

/* On each node. False when no option speaks of GPUs; a count of 0 rules them out. */
bool user_gpus(const struct user_options *user, struct gpu_count *gpus);

/* The least of a count or range such as "2-4"; 1 when unset. */
int user_count(const struct user_options *user, enum slurm_option option);

int user_givens(const struct user_options *user, struct givens *givens);

#endif
