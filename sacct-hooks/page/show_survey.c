/* The review of many jobs: what was asked and used, and who and what wasted the most. */
#include "accounting/policy.h"
#include "judge/judge.h"
#include "judge/script_advice.h"
#include "page/page.h"

#include <math.h>
#include <stdlib.h>

enum { JOBS_OF_EACH = 10 };

static struct word *put_shares(struct word *cells, const struct total *total, bool with_hours)
{
    for (int i = 0; i < RESOURCES; i++) {
        if (with_hours)
            *cells++ = cell(word_amount, total->hours[i], total->hours[i] > 0);
        *cells++ = cell(word_percent, total_efficiency(total, i), total->hours[i] > 0);
    }
    *cells++ = cell(word_percent, total_time_efficiency(total), total->limit_seconds > 0);
    *cells++ = cell(word_amount, total->waste, true);
    return cells;
}

static const char *fill_total(const void *items, size_t row, struct word *cells)
{
    const struct total *total = (const struct total *)items + row;
    *cells++ = word_text(total->name);
    *cells++ = word_amount(total->runs);
    put_shares(cells, total, true);
    return NULL;
}

/* The id to ask matfit-seff about: its array's, or its most wasteful run's. */
static struct word example_of(const struct total *script)
{
    long task, array = run_array(script->worst, &task);
    struct word id = word_text(script->worst->id);
    if (array && script->runs > 1)
        snprintf(id.text, sizeof id.text, "%ld_*", array);
    return word_job(script->worst, id.text);
}

static const char *fill_script(const void *items, size_t row, struct word *cells)
{
    static struct script_advice advice;
    const struct total *script = (const struct total *)items + row;
    *cells++ = word_text(script->name);
    *cells++ = word_text(script->worst->user);
    *cells++ = example_of(script);
    *cells++ = word_amount(script->runs);
    put_shares(cells, script, false);
    advice = script_advice_for(script);
    return advice.text.text[0] ? advice.text.text : "-";
}

static const char *fill_idle(const void *items, size_t row, struct word *cells)
{
    const struct job_run *run = ((const struct job_run *const *)items)[row];
    *cells++ = word_job(run, run->id);
    *cells++ = word_text(run->user);
    *cells++ = word_text(run->node_list);
    *cells++ = word_amount(run->gpus);
    *cells++ = word_percent(run_gpu_use_now(run));
    *cells++ = word_clock(run->elapsed);
    return run->name;
}

static void show_idle_gpus(const struct page *page, const struct runs *runs, size_t top)
{
    const struct job_run **idle = calloc(runs->count, sizeof(const struct job_run *));
    size_t count = 0;
    for (size_t i = 0; idle && i < runs->count; i++)
        if (run_has_idle_gpus(&runs->items[i]))
            idle[count++] = &runs->items[i];
    struct listing listing = {{"Job", "User", "Nodes", ">GPUs", ">Busy", ">Running for", "Name"},
                              .rows = count,
                              .items = idle,
                              .fill = fill_idle};
    if (count) {
        page->section("Running now with idle GPUs", NULL, 0);
        show_listing(page, listing, top);
    }
    free(idle);
}

static void show_groups(const struct page *page, const struct review_totals *totals,
                        enum grouping by, size_t top)
{
    static const char *const TITLES[][2] = {[BY_USER] = {"User", "Users"},
                                            [BY_ACCOUNT] = {"Account", "Accounts"},
                                            [BY_PARTITION] = {"Partition", "Partitions"}};
    struct listing listing = {{TITLES[by][0], ">Runs", ">Core-h", ">CPU used", ">GiB-h",
                               ">Mem used", ">GPU-h", ">GPU used", ">Time used", ">Waste"},
                              .rows = totals->group_counts[by],
                              .items = totals->groups[by],
                              .fill = fill_total,
                              .anchor = by == BY_USER ? GROUPING_NAMES[by] : NULL};
    page->section(TITLES[by][1], NULL, 0);
    show_listing(page, listing, top);
}

/* Where the tables' links lead. */
static void show_members(const struct page *page, const struct review_totals *totals,
                         enum grouping by, size_t top)
{
    for (size_t i = 0; i < top && i < totals->group_counts[by]; i++) {
        const struct total *group = &totals->groups[by][i];
        struct sentence heading = {""};
        say(&heading, "Jobs of %.200s", group->name);
        if (by == BY_SCRIPT)
            say(&heading, ", by %s", group->worst->user);
        page->section(heading.text, GROUPING_NAMES[by], i);
        if (by == BY_SCRIPT && *group->worst->submit_line)
            show_paragraph(page, STYLE_NOTE, "Submitted from %.200s as: %.250s",
                           group->worst->work_dir, group->worst->submit_line);
        struct job_run worst[JOBS_OF_EACH];
        struct runs shown = {worst, 0};
        for (const struct job_run *run = group->worst; run && shown.count < JOBS_OF_EACH;
             run = run->next[by])
            worst[shown.count++] = *run;
        show_runs(page, &shown, shown.count);
        if (group->runs > JOBS_OF_EACH)
            show_paragraph(page, STYLE_NOTE,
                           "These wasted the most of its %.0f runs; --csv lists all.", group->runs);
    }
}

static void show_headline(const struct page *page, const struct review *review,
                          const struct total *all)
{
    struct sentence verdict = {""};
    say(&verdict, "%s", word_count(all->runs, "run").text);
    if (review->owner)
        say(&verdict, " of %s", review->owner);
    if (isfinite(review->window.since))
        say(&verdict, " from %s to %s", word_minute(review->window.since).text,
            word_minute(review->window.until).text);
    if (all->waste > 0)
        say(&verdict, " left the worth of %s %s idle", word_amount(all->waste).text, policy_unit());
    if (all->waste > 0 && all->bill > 0)
        say(&verdict, ", %s of what they were given", word_percent(all->waste / all->bill).text);
    say(&verdict, ".");
    page->paragraph(STYLE_GOOD, verdict.text);
}

void show_survey(const struct page *page, const struct review *review,
                 const struct review_totals *totals, size_t top)
{
    show_headline(page, review, &totals->all);
    if (!review->runs.count)
        return;
    if (page->has_charts)
        html_waste_over_time(review);
    page->section("Asked against used", NULL, 0);
    show_totals(page, review, totals);
    if (page->has_charts)
        html_asked_against_used(totals, top);
    show_idle_gpus(page, &review->runs, top);
    struct sentence heading = {""};
    say(&heading, "Scripts and arrays, by waste in %s", policy_unit());
    struct listing scripts = {
        {"Name", "User", "Job", ">Runs", ">CPU", ">Mem", ">GPU", ">Time", ">Waste", "Advice"},
        .rows = totals->group_counts[BY_SCRIPT],
        .items = totals->groups[BY_SCRIPT],
        .fill = fill_script,
        .anchor = GROUPING_NAMES[BY_SCRIPT]};
    page->section(heading.text, NULL, 0);
    show_listing(page, scripts, top);
    for (int by = 0; by < BY_SCRIPT && !review->owner; by++)
        show_groups(page, totals, by, top);
    show_paragraph(page, STYLE_NOTE,
                   "Percentages are the share used of what was asked for; ? was not measured. "
                   "Waste is in %s, %s.",
                   policy_unit(), policy_basis());
    if (page->has_charts)
        show_members(page, totals, BY_SCRIPT, top);
    if (page->has_charts && !review->owner)
        show_members(page, totals, BY_USER, top);
}
