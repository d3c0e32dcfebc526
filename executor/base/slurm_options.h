/* The Slurm options that bear on a plan: X(constant, long name, letter, sbatch's variable).
 * The plugin passes on those that the user set, and contrib/lua/cli_filter.lua does the same. */
#ifndef MATFIT_BASE_SLURM_OPTIONS_H
#define MATFIT_BASE_SLURM_OPTIONS_H

#define SLURM_OPTIONS(X)                                                                           \
    X(ACCOUNT, "account", 'A', "SBATCH_ACCOUNT")                                                   \
    X(ARRAY, "array", 'a', "SBATCH_ARRAY_INX")                                                     \
    X(CHDIR, "chdir", 'D', "")                                                                     \
    X(CLUSTERS, "clusters", 'M', "SBATCH_CLUSTERS")                                                \
    X(CONSTRAINT, "constraint", 'C', "SBATCH_CONSTRAINT")                                          \
    X(CORES_PER_SOCKET, "cores-per-socket", 0, "")                                                 \
    X(CPUS_PER_GPU, "cpus-per-gpu", 0, "SBATCH_CPUS_PER_GPU")                                      \
    X(CPUS_PER_TASK, "cpus-per-task", 'c', "")                                                     \
    X(EXCLUDE, "exclude", 'x', "")                                                                 \
    X(EXCLUSIVE, "exclusive", 0, "SBATCH_EXCLUSIVE")                                               \
    X(EXTRA_NODE_INFO, "extra-node-info", 'B', "")                                                 \
    X(GPUS, "gpus", 'G', "SBATCH_GPUS")                                                            \
    X(GPUS_PER_NODE, "gpus-per-node", 0, "SBATCH_GPUS_PER_NODE")                                   \
    X(GPUS_PER_SOCKET, "gpus-per-socket", 0, "SBATCH_GPUS_PER_SOCKET")                             \
    X(GPUS_PER_TASK, "gpus-per-task", 0, "SBATCH_GPUS_PER_TASK")                                   \
    X(GRES, "gres", 0, "SBATCH_GRES")                                                              \
    X(HINT, "hint", 0, "SLURM_HINT")                                                               \
    X(MEM, "mem", 0, "SBATCH_MEM_PER_NODE")                                                        \
    X(MEM_PER_CPU, "mem-per-cpu", 0, "SBATCH_MEM_PER_CPU")                                         \
    X(MEM_PER_GPU, "mem-per-gpu", 0, "SBATCH_MEM_PER_GPU")                                         \
    X(NODELIST, "nodelist", 'w', "")                                                               \
    X(NODES, "nodes", 'N', "")                                                                     \
    X(NTASKS, "ntasks", 'n', "")                                                                   \
    X(NTASKS_PER_GPU, "ntasks-per-gpu", 0, "")                                                     \
    X(NTASKS_PER_NODE, "ntasks-per-node", 0, "")                                                   \
    X(OPEN_MODE, "open-mode", 0, "SBATCH_OPEN_MODE")                                               \
    X(PARTITION, "partition", 'p', "SBATCH_PARTITION")                                             \
    X(QOS, "qos", 'q', "SBATCH_QOS")                                                               \
    X(RESERVATION, "reservation", 0, "SBATCH_RESERVATION")                                         \
    X(SOCKETS_PER_NODE, "sockets-per-node", 0, "")                                                 \
    X(THREADS_PER_CORE, "threads-per-core", 0, "SBATCH_THREADS_PER_CORE")                          \
    X(TIME, "time", 't', "SBATCH_TIMELIMIT")                                                       \
    X(TIME_MIN, "time-min", 0, "")                                                                 \
    X(TMP, "tmp", 0, "")                                                                           \
    X(TRES_PER_TASK, "tres-per-task", 0, "SBATCH_TRES_PER_TASK")

#endif
