#include "plan/slurm/user_options.h"

#include "base/duration.h"
#include "base/sizes.h"
#include "base/status.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define X(constant, name, letter, variable) {name, letter, variable},
static const struct {
    const char *name;
    int letter;
    const char *variable;
} OPTIONS[] = {SLURM_OPTIONS(X)};
#undef X

/* All of sbatch's letters, so that another option's value is never read as ours. */
static const char LETTERS[] = "-:A:a:B:b:C:c:D:d:e:F:G:Hhi:J:k::L:M:m:N:n:Oo:p:Qq:S:st:VvWw:x:";

enum { FIRST_LONG = 256 };
/* What Slurm calls a bare --exclusive. */
static const char WHOLE_NODES[] = "exclusive";

const char *user_option_name(enum slurm_option option)
{
    return OPTIONS[option].name;
}

void user_options_parse(struct user_options *user, int argc, char **argv)
{
    struct option table[OPTION_COUNT + 1] = {0};
    for (int i = 0; i < OPTION_COUNT; i++)
        table[i] = (struct option){OPTIONS[i].name, required_argument, NULL, FIRST_LONG + i};
    table[OPTION_EXCLUSIVE].has_arg = optional_argument;
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, LETTERS, table, NULL)) != -1;)
        for (int i = 0; i < OPTION_COUNT; i++)
            if (code == FIRST_LONG + i || code == OPTIONS[i].letter)
                user->value[i] = !optarg ? WHOLE_NODES : *optarg ? optarg : NULL;
}

void user_options_read_environment(struct user_options *user)
{
    for (int i = 0; i < OPTION_COUNT; i++) {
        const char *value = getenv(OPTIONS[i].variable);
        if (value && (*value || i == OPTION_EXCLUSIVE))
            user->value[i] = *value ? value : WHOLE_NODES;
    }
}

int user_count(const struct user_options *user, enum slurm_option option)
{
    const char *text = user->value[option];
    return text ? (int)min64(max64(strtol(text, NULL, 10), 1), MAX_CPUS) : 1;
}

bool user_wants_whole_nodes(const struct user_options *user)
{
    const char *kind = user->value[OPTION_EXCLUSIVE];
    return kind && (!strcasecmp(kind, WHOLE_NODES) || !strcasecmp(kind, "topo"));
}

int user_threads_per_core(const struct user_options *user)
{
    const char *hint = user->value[OPTION_HINT], *shape = user->value[OPTION_EXTRA_NODE_INFO];
    if (user->value[OPTION_THREADS_PER_CORE])
        return user_count(user, OPTION_THREADS_PER_CORE);
    /* SOCKETS:CORES:THREADS, which Slurm hands back without the parts that were "*". */
    const char *last = shape ? strrchr(shape, ':') : NULL;
    if (last && (last != strchr(shape, ':') || last == shape))
        return (int)min64(max64(strtol(last + 1, NULL, 10), 0), MAX_CPUS);
    return hint && (strcasestr(hint, "nomultithread") || strcasestr(hint, "_bound"));
}

bool user_shape_implies_tasks(const struct user_options *user)
{
    if (user->value[OPTION_NTASKS] || user->value[OPTION_NTASKS_PER_NODE] ||
        user->value[OPTION_NTASKS_PER_GPU])
        return false;
    return user->value[OPTION_EXTRA_NODE_INFO] || user_count(user, OPTION_SOCKETS_PER_NODE) > 1 ||
           user_count(user, OPTION_CORES_PER_SOCKET) > 1 ||
           user_count(user, OPTION_THREADS_PER_CORE) > 1;
}

static int tasks_on_node(const struct user_options *user)
{
    if (user->value[OPTION_NTASKS_PER_NODE] && !user->value[OPTION_NTASKS])
        return user_count(user, OPTION_NTASKS_PER_NODE);
    return (int)max64(user_count(user, OPTION_NTASKS) / user_count(user, OPTION_NODES), 1);
}

bool user_gpus(const struct user_options *user, struct gpu_count *gpus)
{
    const char *gres = user->value[OPTION_GRES];
    *gpus = (struct gpu_count){0};
    if (gres_gpus(gres, gpus, 1))
        return true;
    if (gres_gpus(user->value[OPTION_TRES_PER_TASK], gpus, 1)) {
        gpus->count *= tasks_on_node(user);
        return true;
    }
    for (int option = OPTION_GPUS; option <= OPTION_GPUS_PER_TASK; option++) {
        if (!user->value[option])
            continue;
        char as_gres[2 * NAME_BYTES];
        snprintf(as_gres, sizeof as_gres, "gpu:%s", user->value[option]);
        gres_gpus(as_gres, gpus, 1);
        if (option == OPTION_GPUS)
            gpus->count = (int)divide_up(gpus->count, user_count(user, OPTION_NODES));
        if (option == OPTION_GPUS_PER_TASK)
            gpus->count *= tasks_on_node(user);
        return true;
    }
    return gres && !strcasecmp(gres, "none");
}

/* Also counts --ntasks-per-gpu. tasks_on_node cannot, since user_gpus calls it. */
static int all_tasks_on_node(const struct user_options *user)
{
    struct gpu_count gpus;
    if (!user->value[OPTION_NTASKS_PER_GPU] || user->value[OPTION_NTASKS])
        return tasks_on_node(user);
    user_gpus(user, &gpus);
    return (int)min64(max64(gpus.count, 1) * user_count(user, OPTION_NTASKS_PER_GPU), MAX_CPUS);
}

static bool set_cpus_of_task(const struct user_options *user)
{
    return user->value[OPTION_CPUS_PER_TASK] || user->value[OPTION_CPUS_PER_GPU] ||
           tres_amount(user->value[OPTION_TRES_PER_TASK], "cpu") > 0;
}

bool user_set_mem(const struct user_options *user)
{
    return user->value[OPTION_MEM] || user->value[OPTION_MEM_PER_CPU] ||
           user->value[OPTION_MEM_PER_GPU];
}

/* With several tasks, a derived -c would be multiplied by their number. */
bool user_set_cpus(const struct user_options *user)
{
    return set_cpus_of_task(user) || all_tasks_on_node(user) > 1;
}

static int read_size(const struct user_options *user, enum slurm_option option, uint64_t *bytes)
{
    const char *text = user->value[option];
    /* Slurm spells --mem=0, the whole node, as "0?". */
    if (!text || !strcmp(text, "0?") || size_parse(text, bytes))
        return STATUS_OK;
    return fail(STATUS_INPUT, "--%s: '%s' is not a size such as 512M or 2G", OPTIONS[option].name,
                text);
}

static int read_time(const char *text, double *seconds)
{
    if (!text || !strcmp(text, "0") || !strcmp(text, "-1") || !strcasecmp(text, "unlimited") ||
        !strcasecmp(text, "infinite") || duration_parse(text, seconds))
        return STATUS_OK;
    return fail(STATUS_INPUT, "--time: '%s' is not a time such as 30 or 2:00:00", text);
}

static int given_cpus(const struct user_options *user, int gpus)
{
    if (user->value[OPTION_CPUS_PER_GPU])
        return user_count(user, OPTION_CPUS_PER_GPU) * (int)max64(gpus, 1);
    double per_task = tres_amount(user->value[OPTION_TRES_PER_TASK], "cpu");
    return all_tasks_on_node(user) * (per_task > 0 && per_task < MAX_CPUS
                                          ? (int)per_task
                                          : user_count(user, OPTION_CPUS_PER_TASK));
}

int user_givens(const struct user_options *user, struct givens *givens)
{
    *givens = (struct givens){0};
    TRY(read_size(user, OPTION_MEM, &givens->mem));
    TRY(read_size(user, OPTION_MEM_PER_CPU, &givens->mem_per_cpu));
    TRY(read_size(user, OPTION_MEM_PER_GPU, &givens->mem_per_gpu));
    if (givens->mem || givens->mem_per_cpu || givens->mem_per_gpu)
        givens->mem_source = givens->mem           ? "--mem"
                             : givens->mem_per_cpu ? "--mem-per-cpu"
                                                   : "--mem-per-gpu";
    TRY(read_time(user->value[OPTION_TIME], &givens->seconds));
    TRY(read_time(user->value[OPTION_TIME_MIN], &givens->min_seconds));

    struct gpu_count gpus;
    if (user_gpus(user, &gpus)) {
        givens->gpus = gpus.count;
        givens->device = gpus.count ? DEVICE_AUTO : DEVICE_CPU;
        memcpy(givens->gpu_type, gpus.type, sizeof givens->gpu_type);
    } else if (user->value[OPTION_CPUS_PER_GPU]) {
        givens->gpus = 1;
    } else if (user->value[OPTION_MEM_PER_GPU]) {
        givens->device = DEVICE_GPU;
    }
    /* Left to itself, Slurm could spread the tasks or GPUs that were counted for one node. */
    if (user->value[OPTION_NODES] || user->value[OPTION_NTASKS] || user->value[OPTION_GPUS])
        givens->nodes = user_count(user, OPTION_NODES);
    givens->cpus_are_slurms = user_set_cpus(user);
    givens->cpus_are_tasks = givens->cpus_are_slurms && !set_cpus_of_task(user);
    if (givens->cpus_are_slurms)
        givens->cpus = given_cpus(user, givens->gpus);
    return STATUS_OK;
}
