#include "plan/slurm/request.h"

#include "base/duration.h"
#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"
#include "base/submission.h"
#include "plan/slurm/demand.h"

#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

void request_add(struct request *request, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (request->count == REQUEST_MAX_WORDS ||
        vasprintf(&request->words[request->count++], format, arguments) < 0)
        abort();
    va_end(arguments);
}

PRINTF_LIKE(2) static void say(struct request *request, const char *format, ...)
{
    size_t length = strlen(request->summary);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(request->summary + length, sizeof request->summary - length, format, arguments);
    va_end(arguments);
}

void request_free(struct request *request)
{
    while (request->count) {
        free(request->words[--request->count]);
        request->words[request->count] = NULL;
    }
}

/* A second --gres replaces the first, so the user's other resources are repeated. */
static void add_gres(struct request *request, const struct demand *demand, const char *others)
{
    char kept[1024] = "", item[256];
    while (list_next(&others, item, sizeof item))
        snprintf(kept + strlen(kept), sizeof kept - strlen(kept), "%s,", gres_without_prefix(item));
    const char *type = demand->node_type.gpu_type;
    request_add(request, "--gres=%sgpu:%s%s%d", kept, type, *type ? ":" : "", demand->gpus);
    snprintf(request->gpu_tres, sizeof request->gpu_tres, "gres%c%s", demand->tres_separator,
             request->words[request->count - 1] + strlen("--gres=") + strlen(kept));
}

static void add_options(struct request *request, const struct demand *demand,
                        const struct user_options *user)
{
    struct gpu_count gpus;
    if (demand->names_partition)
        request_add(request, "--partition=%s", demand->node_type.partition);
    bool may_spread = demand->nodes > 1 || user->value[OPTION_NTASKS] || user->value[OPTION_GPUS];
    if (may_spread && !user->value[OPTION_NODES] && !user->value[OPTION_NODELIST])
        request_add(request, "--nodes=%d", demand->nodes);
    /* Given more CPUs than -c, as on a whole core or node, srun would fill them with tasks. */
    bool may_multiply =
        user->client == CLIENT_SRUN && (demand->node_type.exclusive || demand->threads != 1);
    if ((demand->nodes > 1 || may_multiply) && !user->value[OPTION_NTASKS] &&
        !user->value[OPTION_NTASKS_PER_NODE])
        request_add(request, "--ntasks-per-node=1");
    /* Slurm has counted those tasks already, and would multiply the derived -c by them. */
    if (user_shape_implies_tasks(user) && (!user_set_cpus(user) || demand->nodes > 1))
        request_add(request, "--ntasks=%d",
                    (int)max64(demand->nodes, user_count(user, OPTION_NODES)));
    if (!user_set_mem(user) && !demand->node_type.mem_untracked)
        request_add(request, "--mem=%juM", (uintmax_t)(demand->mem_bytes / MIB));
    if (!user_set_cpus(user))
        request_add(request, "--cpus-per-task=%d",
                    node_cpus_per_task(&demand->node_type, demand->cpus));
    if (demand->gpus && !user_gpus(user, &gpus))
        add_gres(request, demand, user->value[OPTION_GRES]);
    /* An interactive salloc gets no time limit from the plan. */
    if (!user->value[OPTION_TIME] && user->client != CLIENT_SALLOC)
        request_add(request, "--time=%s", duration_slurm(demand->limit_seconds).text);
    /* A second --exclude replaces the first, which cannot be extended if it names a file. */
    const char *excluded = user->value[OPTION_EXCLUDE];
    if (*demand->avoided && !(excluded && strchr(excluded, '/')))
        request_add(request, "--exclude=%s%s%s", excluded ? excluded : "", excluded ? "," : "",
                    demand->avoided);
    if (demand->tmp_bytes && !user->value[OPTION_TMP])
        request_add(request, "--tmp=%juM", (uintmax_t)(demand->tmp_bytes / MIB));
}

static void add_plan_variables(struct request *request, const struct demand *demand,
                               const struct user_options *user)
{
    struct gpu_count gpus;
    char given[64];
    snprintf(given, sizeof given, "%s%s%s%s%s", user_set_mem(user) ? ",mem" : "",
             user_set_cpus(user) ? ",cpus" : "", user_gpus(user, &gpus) ? ",gpus" : "",
             user->value[OPTION_TIME] ? ",time" : "", user->value[OPTION_TMP] ? ",tmp" : "");
    request_add(request, SUBMISSION_GIVEN "=%s", *given ? given + 1 : "none");
    request_add(request, SUBMISSION_SECONDS "=%.3f", demand->seconds);
    request_add(request, SUBMISSION_MEM "=%ju", (uintmax_t)demand->mem_bytes);
    if (demand->threads)
        request_add(request, SUBMISSION_THREADS "=%d", demand->threads);
}

static void summarize(struct request *request, const struct demand *demand, bool advise_only)
{
    say(request, "%s%s, about %s: ", demand->job, demand->estimated ? " (estimated)" : "",
        duration_text(demand->seconds).text);
    say(request, "%s",
        !request->count ? "it fits what you set"
        : advise_only   ? "advice only, would ask for"
                        : "asking for");
    for (int i = 0; i < request->count; i++)
        say(request, " %s", request->words[i]);
    if (DEADLINE_MARGIN * demand->seconds > demand->limit_seconds)
        say(request, "; it %s stop at a checkpoint when that time is up",
            demand->seconds > demand->limit_seconds ? "will" : "may");
    if (*demand->cost)
        say(request, "; %s", demand->cost);
    if (*demand->hint)
        say(request, "; %s", demand->hint);
}

/* Under -N1-4 a job planned for one node may get more, and then needs room for MPI. */
static void cover_second_node(struct demand *demand, struct inventory inventory,
                              const struct spec *spec)
{
    struct user_options user = *inventory.user;
    const char *range = user.value[OPTION_NODES];
    if (!range || strncmp(range, "1-", 2) || !strcmp(range, "1-1") || user_set_mem(&user))
        return;
    user.value[OPTION_NODES] = "2";
    inventory.user = &user;
    struct demand on_two;
    if (!demand_derive(&on_two, &inventory, spec) &&
        !strcmp(on_two.node_type.partition, demand->node_type.partition))
        demand->mem_bytes = max64(demand->mem_bytes, on_two.mem_bytes);
    failure_clear();
}

static int add_plan(struct request *request, struct user_options given, const struct site *site,
                    const struct spec *spec)
{
    struct inventory inventory;
    struct demand demand;
    struct user_options user = given;
    /* `matfit run` starts its ranks itself, which it cannot do from inside a step. */
    if (user.client == CLIENT_SRUN && !user.value[OPTION_NODES])
        user.value[OPTION_NODES] = "1";
    int status = inventory_load(&inventory, site, &user);
    /* Without -N, a job gets every node that -w names. */
    char listed[24];
    if (user.value[OPTION_NODELIST] && !given.value[OPTION_NODES] && inventory.only_hosts) {
        snprintf(listed, sizeof listed, "%zu", json_object_size(inventory.only_hosts));
        user.value[OPTION_NODES] = given.value[OPTION_NODES] = listed;
    }
    if (!status)
        status = demand_derive(&demand, &inventory, spec);
    if (!status)
        cover_second_node(&demand, inventory, spec);
    inventory_free(&inventory);
    if (site->advise_only && status && status != STATUS_INPUT) {
        say(request, "advice only, would refuse: %s", failure_message());
        failure_clear();
        return STATUS_OK;
    }
    TRY(status);
    add_options(request, &demand, &given);
    summarize(request, &demand, site->advise_only);
    if (site->advise_only) {
        request_free(request);
        return STATUS_OK;
    }
    /* Otherwise a requeued run would erase the log of the one before. */
    if (given.client == CLIENT_SBATCH && !given.value[OPTION_OPEN_MODE] &&
        spec->resources.requeue != REQUEUE_NEVER)
        request_add(request, "--open-mode=append");
    add_plan_variables(request, &demand, &given);
    return STATUS_OK;
}

/* No shell expands an #SBATCH line, and the job may start in another folder. */
static int find_spec(char path[PATH_MAX], const struct request_order *order)
{
    const char *named = order->spec.path, *home = getenv("HOME");
    const char *job_folder = order->user.value[OPTION_CHDIR];
    if (!*named)
        return fail(STATUS_INPUT, "name a spec, as in --matfit=job.yaml");
    if (home && !strncmp(named, "~/", 2))
        return path_join(path, home, named + 2);
    if (job_folder && *named != '/' && !path_join(path, job_folder, named) && !access(path, F_OK))
        return STATUS_OK;
    snprintf(path, PATH_MAX, "%s", named);
    return STATUS_OK;
}

static int add_spec(struct request *request, const struct spec *spec)
{
    char folder[PATH_MAX] = "";
    if (*spec->path != '/' && !getcwd(folder, sizeof folder))
        return fail_errno(STATUS_SYSTEM, "cannot find the current folder");
    if (strlen(spec->text) > SUBMISSION_TEXT_LIMIT)
        return fail(STATUS_INPUT, "%s: over %d bytes, the most that can travel with a job",
                    spec->path, SUBMISSION_TEXT_LIMIT);
    request_add(request, SUBMISSION_SPEC "=%s%s%s", folder, *folder ? "/" : "", spec->path);
    request_add(request, SUBMISSION_TEXT "=%s", spec->text);
    return STATUS_OK;
}

static char late_message[256];

static void give_up(int signal_number)
{
    (void)signal_number;
    (void)!write(STDERR_FILENO, late_message, strlen(late_message));
    _exit(STATUS_SYSTEM);
}

/* 0 lifts the limit. */
static void limit_planning(double seconds)
{
    snprintf(late_message, sizeof late_message,
             "matfit: no plan after %g s, the site's planning_seconds; check that the spec and "
             "its inputs can be read, or declare their shapes\n",
             seconds);
    signal(SIGALRM, give_up);
    struct itimerval timer = {.it_value = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e6)}};
    setitimer(ITIMER_REAL, &timer, NULL);
}

static int derive_at_site(struct request *request, const struct request_order *order,
                          const struct site *site)
{
    char path[PATH_MAX];
    struct spec spec;
    struct spec_source source = order->spec;
    if (!source.text) {
        TRY(find_spec(path, order));
        source.path = path;
    }
    TRY(spec_read(&spec, &source));
    int status = order->spec_only ? STATUS_OK : add_plan(request, order->user, site, &spec);
    if (!status)
        status = add_spec(request, &spec);
    spec_free(&spec);
    return status;
}

int request_derive(struct request *request, const struct request_order *order)
{
    *request = (struct request){0};
    struct site site;
    int status = site_load(&site, order->site_path);
    if (!status) {
        limit_planning(site.planning_seconds);
        status = derive_at_site(request, order, &site);
        limit_planning(0);
    }
    site_free(&site);
    return status;
}
