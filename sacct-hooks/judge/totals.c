#include "judge/totals.h"

#include "accounting/submit_line.h"
#include "base/arrays.h"
#include "base/status.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { KEY_PART_BYTES = 256, SCRIPT_KEY_BYTES = 5 * KEY_PART_BYTES };

const char *const GROUPING_NAMES[GROUPINGS] = {"user", "account", "partition", "script"};

static struct total empty_total(const char *name)
{
    return (struct total){.name = name, .waste = NAN, .idle_hours = {NAN, NAN, NAN}};
}

static void add_run(struct total *total, const struct job_run *run)
{
    total->runs++;
    total->completed += run->ending == ENDING_COMPLETED;
    total->bill += fmax(run->bill, 0);
    total->most_mem = fmax(total->most_mem, run->mem_peak.value);
    total->most_mem_asked = fmax(total->most_mem_asked, run->mem);
    total->longest_limit = fmax(total->longest_limit, run->time_limit);
    total->longest = fmax(total->longest, run->elapsed);
    if (!isnan(run->start + run->end + run->elapsed + run->time_limit)) {
        total->seconds += run->elapsed;
        total->limit_seconds += run->time_limit;
    }
    add_known(&total->waste, run->waste);
    for (int i = 0; i < RESOURCES; i++) {
        add_known(&total->hours[i], run->hours[i]);
        add_known(&total->idle_hours[i], run->idle_hours[i]);
        total->measured_hours[i] += isnan(run->idle_hours[i]) ? 0 : run->hours[i];
    }
}

double total_efficiency(const struct total *total, enum resource resource)
{
    double hours = total->measured_hours[resource];
    return hours > 0 ? fmax(1 - total->idle_hours[resource] / hours, 0) : NAN;
}

static int by_waste(const void *left, const void *right)
{
    const struct total *a = left, *b = right;
    int order = compare_waste(a->waste, b->waste);
    return order ? order : strcmp(a->name, b->name);
}

double total_time_efficiency(const struct total *total)
{
    return total->limit_seconds > 0 ? total->seconds / total->limit_seconds : NAN;
}

/* Numbers are left out, as in run_17/ or sim-003. */
static char *add_to_key(char *end, const char *text)
{
    for (const char *limit = end + KEY_PART_BYTES - 1; *text && end < limit; text++)
        if (!isdigit((unsigned char)*text))
            *end++ = *text;
    *end++ = '\x1f';
    return end;
}

/* The tasks of an array have all of this in common, and so have a script's repeated runs. */
static const char *script_key(const struct job_run *run, char key[SCRIPT_KEY_BYTES])
{
    char script[KEY_PART_BYTES];
    submit_line_script(run->submit_line, script, sizeof script);
    bool is_wrapped = strstr(run->submit_line, " --wrap");
    char *end = key + sprintf(key, "%.60s %.60s %.60s %s ", run->cluster, run->user, run->partition,
                              is_wrapped ? "" : script);
    end = add_to_key(end, is_wrapped ? script : "");
    end = add_to_key(end, run->name);
    *add_to_key(end, run->work_dir) = '\0';
    return key;
}

static const char *partition_key(const struct job_run *run, char key[SCRIPT_KEY_BYTES])
{
    if (run->names_cluster)
        snprintf(key, SCRIPT_KEY_BYTES, "%s:%s", run->cluster, run->partition);
    return run->names_cluster ? key : run->partition;
}

/* From the last run to the first, so that each group's list keeps their order. */
static int group(struct review_totals *totals, struct runs *runs, enum grouping by)
{
    json_t *places = totals->keys[by] = json_object();
    size_t count = 0;
    for (size_t i = runs->count; i-- > 0;) {
        struct job_run *run = &runs->items[i];
        char script[SCRIPT_KEY_BYTES];
        const char *key = by == BY_USER        ? run->user
                          : by == BY_ACCOUNT   ? run->account
                          : by == BY_PARTITION ? partition_key(run, script)
                                               : script_key(run, script);
        json_t *place = json_object_get(places, key);
        if (!place) {
            struct total *more = array_with_room(totals->groups[by], count, sizeof *more);
            if (!more)
                return fail_errno(STATUS_SYSTEM, "cannot hold the totals");
            totals->groups[by] = more;
            json_object_set_new_nocheck(places, key, json_integer((json_int_t)count));
            totals->groups[by][count++] =
                empty_total(json_object_iter_key(json_object_iter_at(places, key)));
        }
        struct total *total =
            &totals->groups[by][place ? (size_t)json_integer_value(place) : count - 1];
        add_run(total, run);
        total->name = by == BY_SCRIPT ? run->name : total->name;
        run->next[by] = total->worst;
        total->worst = run;
    }
    if ((totals->group_counts[by] = count))
        qsort(totals->groups[by], count, sizeof(struct total), by_waste);
    return STATUS_OK;
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static struct quantiles spread_of(const struct runs *runs, double (*figure)(const struct job_run *),
                                  double *values)
{
    size_t count = 0;
    for (size_t i = 0; i < runs->count; i++)
        count += isfinite(values[count] = figure(&runs->items[i]));
    if (!count)
        return (struct quantiles){0, NAN, NAN, NAN, NAN, NAN};
    qsort(values, count, sizeof *values, ascending);
    size_t last = count - 1, tenth = count / 10;
    return (struct quantiles){(double)count,        values[0],
                              values[tenth],        (values[last / 2] + values[count / 2]) / 2,
                              values[last - tenth], values[last]};
}

static double final_peak(const struct job_run *run)
{
    return isnan(run->end) ? NAN : run->mem_peak.value;
}

static double final_elapsed(const struct job_run *run)
{
    return isnan(run->end) || isnan(run->start) ? NAN : run->elapsed;
}

static double mem_to_plan(const struct job_run *run)
{
    return strcmp(run->record.state, "done") ? NAN : run->record.mem_peak / run->record.mem_plan;
}

/* A resumed run did only part of what was planned. */
static double time_to_plan(const struct job_run *run)
{
    bool whole = !strcmp(run->record.state, "done") && !(run->record.restart > 0) &&
                 !(run->record.resumed_at >= 0);
    return whole ? run->record.seconds / run->record.planned_seconds : NAN;
}

int totals_find(struct review_totals *totals, struct runs *runs)
{
    *totals = (struct review_totals){.all = empty_total("all")};
    for (int by = 0; by < GROUPINGS; by++)
        TRY(group(totals, runs, by));
    for (const struct job_run *run = runs->items; run != runs_end(runs); run++) {
        add_run(&totals->all, run);
        totals->over_plan += run->record.mem_peak > run->record.mem_plan;
    }
    double *values = calloc(runs->count + 1, sizeof *values);
    if (!values)
        return fail_errno(STATUS_SYSTEM, "cannot hold the totals");
    totals->mem_peak = spread_of(runs, final_peak, values);
    totals->elapsed = spread_of(runs, final_elapsed, values);
    totals->mem_to_plan = spread_of(runs, mem_to_plan, values);
    totals->time_to_plan = spread_of(runs, time_to_plan, values);
    free(values);
    return STATUS_OK;
}

void totals_free(struct review_totals *totals)
{
    for (int by = 0; by < GROUPINGS; by++) {
        free(totals->groups[by]);
        json_decref(totals->keys[by]);
    }
}
