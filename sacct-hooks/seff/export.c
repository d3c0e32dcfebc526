/* --json and --csv. Both write the same columns, straight to the stream: a tree for each of
 * 100,000 jobs would take longer than all the rest. */
#include "seff/export.h"

#include "accounting/policy.h"
#include "base/json.h"
#include "judge/judge.h"
#include "judge/script_advice.h"
#include "page/page.h"
#include "text/escape.h"

#include <math.h>
#include <stdlib.h>

enum { EXPORT_VERSION = 1 };

/* Text when `text` is set, or else a number. */
struct column {
    const char *name, *text;
    double number;
};

enum form { FORM_JSON, FORM_CSV, FORM_CSV_HEADER };

/* Six decimals, by integers: printf's own rounding of doubles is several times slower. */
static void put_number(double value, const char *unknown)
{
    if (!(value >= 0 && value < 0x1p62)) {
        fputs(unknown, stdout);
        return;
    }
    long long whole = (long long)value, millionths = llround((value - (double)whole) * 1e6);
    if (millionths % 1000000)
        printf("%lld.%06lld", whole, millionths);
    else
        printf("%lld", whole + millionths / 1000000);
}

static void put_columns(const struct column *columns, enum form form)
{
    for (const struct column *column = columns; column->name; column++) {
        if (column > columns)
            putchar(',');
        if (form == FORM_JSON)
            putchar('"'), fputs(column->name, stdout), fputs("\":", stdout);
        if (form == FORM_CSV_HEADER)
            fputs(column->name, stdout);
        else if (column->text)
            (form == FORM_JSON ? put_json : put_csv)(stdout, column->text);
        else
            put_number(column->number, form == FORM_JSON ? "null" : "");
    }
}

static void put_run(const struct job_run *run, enum form form)
{
    const struct record *record = &run->record;
    const struct column columns[] = {
        {"job_id", run->id, 0},
        {"raw_id", NULL, run->in_slurm ? (double)run->raw_id : NAN},
        {"run", NULL, run->number},
        {"cluster", run->cluster, 0},
        {"user", run->user, 0},
        {"account", run->account, 0},
        {"partition", run->partition, 0},
        {"name", run->name, 0},
        {"comment", run->comment, 0},
        {"state", run->state, 0},
        {"ending", ENDING_NAMES[run->ending], 0},
        {"exit_code", NULL, isnan(run->end) ? NAN : run->exit_code},
        {"start", NULL, run->start},
        {"elapsed_seconds", NULL, run->elapsed},
        {"time_limit_seconds", NULL, run->time_limit},
        {"nodes", NULL, run->nodes},
        {"cpus", NULL, run->cpus},
        {"gpus", NULL, run->gpus},
        {"mem_bytes", NULL, run->mem},
        {"cpu_seconds", NULL, run->cpu_seconds.value},
        {"cpu_efficiency", NULL, run->efficiency[RESOURCE_CPU]},
        {"cpu_source", run->cpu_seconds.source, 0},
        {"mem_peak_bytes", NULL, run->mem_peak.value},
        {"mem_efficiency", NULL, run->efficiency[RESOURCE_MEM]},
        {"mem_source", run->mem_peak.source, 0},
        {"gpu_utilization", NULL, run->efficiency[RESOURCE_GPU]},
        {"gpu_mem_peak_bytes", NULL, run->gpu_mem_peak.value},
        {"gpu_source", run->gpu_utilization.source, 0},
        {"idle_core_hours", NULL, run->idle_hours[RESOURCE_CPU]},
        {"idle_gib_hours", NULL, run->idle_hours[RESOURCE_MEM]},
        {"idle_gpu_hours", NULL, run->idle_hours[RESOURCE_GPU]},
        {"waste", NULL, run->waste},
        {"matfit_job", record->job, 0},
        {"mem_plan_bytes", NULL, record->mem_plan},
        {"planned_seconds", NULL, record->planned_seconds},
        {"time_efficiency", NULL, isnan(run->start) ? NAN : run->elapsed / run->time_limit},
        {0}};
    put_columns(columns, form);
}

void write_csv(const struct review *review)
{
    struct job_run blank;
    run_clear(&blank);
    put_run(&blank, FORM_CSV_HEADER);
    putchar('\n');
    for (size_t i = 0; i < review->runs.count; i++) {
        put_run(&review->runs.items[i], FORM_CSV);
        putchar('\n');
    }
}

static void put_member(const char *name, json_t *value)
{
    printf(",\"%s\":", name);
    json_dumpf(value, stdout,
               JSON_COMPACT | JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
    json_decref(value);
}

static void put_details(const struct job_run *run)
{
    struct advice advice;
    advice_for(&advice, run);
    json_t *items = json_array();
    for (int i = 0; i < advice.count; i++)
        json_array_append_new(items, json_text(advice.items[i].text));
    char *command = resubmit_command(run);
    put_member("verdict", json_text(verdict_of(run, true).text));
    put_member("advice", items);
    put_member("resubmit", json_text(command));
    put_member("record", run->has_record ? record_json(&run->record) : json_null());
    put_member("jobstats", run->jobstats ? json_incref(run->jobstats) : json_null());
    free(command);
}

static void put_script(const struct total *script)
{
    struct script_advice advice = script_advice_for(script);
    const struct column columns[] = {{"user", script->worst->user, 0},
                                     {"cluster", script->worst->cluster, 0},
                                     {"job_id", script->worst->id, 0},
                                     {"advice", advice.text.text, 0},
                                     {"frees_core_hours", NULL, advice.freed[RESOURCE_CPU]},
                                     {"frees_gib_hours", NULL, advice.freed[RESOURCE_MEM]},
                                     {"frees_gpu_hours", NULL, advice.freed[RESOURCE_GPU]},
                                     {"frees_waste", NULL, advice.freed_price},
                                     {0}};
    putchar(',');
    put_columns(columns, FORM_JSON);
}

static void put_total(const struct total *total, bool is_script)
{
    const struct column columns[] = {
        {"name", total->name, 0},
        {"runs", NULL, total->runs},
        {"core_hours", NULL, total->hours[RESOURCE_CPU]},
        {"gib_hours", NULL, total->hours[RESOURCE_MEM]},
        {"gpu_hours", NULL, total->hours[RESOURCE_GPU]},
        {"cpu_efficiency", NULL, total_efficiency(total, RESOURCE_CPU)},
        {"mem_efficiency", NULL, total_efficiency(total, RESOURCE_MEM)},
        {"gpu_utilization", NULL, total_efficiency(total, RESOURCE_GPU)},
        {"idle_core_hours", NULL, total->idle_hours[RESOURCE_CPU]},
        {"idle_gib_hours", NULL, total->idle_hours[RESOURCE_MEM]},
        {"idle_gpu_hours", NULL, total->idle_hours[RESOURCE_GPU]},
        {"waste", NULL, total->waste},
        {"time_efficiency", NULL, total_time_efficiency(total)},
        {0}};
    putchar('{');
    put_columns(columns, FORM_JSON);
    if (is_script)
        put_script(total);
    putchar('}');
}

static json_t *spread_json(struct quantiles spread)
{
    return json_pack("{so so so so so so}", "runs", json_measure(spread.count), "min",
                     json_measure(spread.least), "p10", json_measure(spread.low), "median",
                     json_measure(spread.median), "p90", json_measure(spread.high), "max",
                     json_measure(spread.most));
}

void write_json(const struct review *review, const struct review_totals *totals)
{
    printf("{\"version\":%d", EXPORT_VERSION);
    put_member("since", json_measure(review->window.since));
    put_member("until", json_measure(review->window.until));
    put_member("note", json_text(review->comments_unkept ? COMMENTS_UNKEPT_NOTE : NULL));
    put_member("waste_unit", json_text(policy_unit()));
    json_t *idle = json_array();
    for (size_t i = 0; i < review->runs.count; i++)
        if (run_has_idle_gpus(&review->runs.items[i]))
            json_array_append_new(idle, json_text(review->runs.items[i].id));
    put_member("idle_gpu_jobs", idle);
    fputs(",\"jobs\":[", stdout);
    for (size_t i = 0; i < review->runs.count; i++) {
        fputs(i ? ",\n{" : "\n{", stdout);
        put_run(&review->runs.items[i], FORM_JSON);
        if (!review->is_survey)
            put_details(&review->runs.items[i]);
        putchar('}');
    }
    fputs("\n],\"total\":", stdout);
    put_total(&totals->all, false);
    for (int by = 0; by < GROUPINGS; by++) {
        printf(",\n\"%ss\":[", GROUPING_NAMES[by]);
        for (size_t i = 0; i < totals->group_counts[by]; i++) {
            fputs(i ? ",\n" : "", stdout);
            put_total(&totals->groups[by][i], by == BY_SCRIPT);
        }
        putchar(']');
    }
    put_member("plans", json_pack("{so so so}", "peak_to_plan", spread_json(totals->mem_to_plan),
                                  "time_to_plan", spread_json(totals->time_to_plan), "over_plan",
                                  json_measure(totals->over_plan)));
    puts("}");
}
