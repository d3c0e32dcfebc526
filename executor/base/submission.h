/* What a submission leaves in its job's environment. Slurm keeps SLURM_* variables under
 * --export=NONE and across requeues; the plugin drops these from a nested sbatch or salloc. */
#ifndef MATFIT_BASE_SUBMISSION_H
#define MATFIT_BASE_SUBMISSION_H

#define SUBMISSION_PREFIX "SLURM_SPANK_MATFIT_"

/* The spec's absolute path, and the text that it held at submission. */
#define SUBMISSION_SPEC SUBMISSION_PREFIX "SPEC"
#define SUBMISSION_TEXT SUBMISSION_PREFIX "TEXT"

/* Which of mem, cpus, gpus, time and tmp the user set, joined by commas; "none" for none. */
#define SUBMISSION_GIVEN SUBMISSION_PREFIX "GIVEN"

/* The submitted plan's predicted seconds, and the bytes asked of each node. A job that srun made
 * has no other record of its memory. */
#define SUBMISSION_SECONDS SUBMISSION_PREFIX "SECONDS"
#define SUBMISSION_MEM SUBMISSION_PREFIX "MEM"

/* Slurm's CPUs in a core, where all the nodes that the job may get agree. */
#define SUBMISSION_THREADS SUBMISSION_PREFIX "THREADS"

/* Set by `matfit sbatch` alone: its own path, and a mark that these variables are not inherited. */
#define SUBMISSION_PROGRAM SUBMISSION_PREFIX "PROGRAM"
#define SUBMISSION_FRESH SUBMISSION_PREFIX "FRESH"
/* And where no file holds the spec as it was submitted, the words that named it, quoted. */
#define SUBMISSION_WORDS SUBMISSION_PREFIX "WORDS"

/* Set where --matfit-learn=retry submits a killed job again, so that it is not sized anew. */
#define LEARN_RETRYING "MATFIT_LEARN_RETRYING"

/* Linux refuses to start a program that has a variable of 128 KiB. */
#define SUBMISSION_TEXT_LIMIT (64 * 1024)

#endif
