/* The whole page: each run in full, or a table of them, and their totals. */
#include "base/sizes.h"
#include "judge/judge.h"
#include "page/page.h"

#include <math.h>
#include <string.h>

/* Of a larger array, only the table is shown. */
enum { MOST_TASKS_IN_FULL = 8 };

static const char *fill_run(const void *items, size_t row, struct word *cells)
{
    const struct job_run *run = (const struct job_run *)items + row;
    bool ran = !isnan(run->start);
    *cells++ = word_job(run, run->id);
    *cells++ = word_text(run->user);
    *cells++ = word_text(ENDING_NAMES[run->ending]);
    *cells++ = cell(word_clock, run->elapsed, ran);
    *cells++ = cell(word_size, run->mem_peak.value, ran);
    *cells++ = cell(word_size, run->mem, true);
    for (int i = 0; i < RESOURCES; i++) {
        bool applies = ran && (i != RESOURCE_GPU || run->gpus > 0);
        cells[i] = cell(word_percent, run->efficiency[i], applies);
        cells[RESOURCES + i] = cell(word_amount, run->idle_hours[i], applies);
    }
    cells[2 * RESOURCES] = cell(word_amount, run->waste, ran);
    return run->name;
}

void show_runs(const struct page *page, const struct runs *runs, size_t top)
{
    struct listing listing = {{"Job", "User", "Ending", ">Time", ">Peak", ">Asked", ">CPU", ">Mem",
                               ">GPU", ">Idle core-h", ">GiB-h", ">GPU-h", ">Waste", "Name"},
                              .rows = runs->count,
                              .items = runs->items,
                              .fill = fill_run};
    show_listing(page, listing, top);
}

static void show_endings(const struct page *page, const struct runs *runs)
{
    size_t counts[ENDING_FAILED + 1] = {0};
    for (size_t i = 0; i < runs->count; i++)
        counts[runs->items[i].ending]++;
    struct sentence endings = {""};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (counts[i])
            say(&endings, "%s%s %s", endings.text[0] ? ", " : "",
                word_amount((double)counts[i]).text, ENDING_NAMES[i]);
    show_line(page, "Runs", NAN, false, "%s", endings.text);
}

static void show_spread(const struct page *page, const char *label, struct quantiles spread,
                        struct word (*word)(double))
{
    if (spread.count)
        show_line(page, label, NAN, false, "%s to %s, median %s", word(spread.least).text,
                  word(spread.most).text, word(spread.median).text);
}

static void show_plans(const struct page *page, const struct review_totals *totals)
{
    struct quantiles mem = totals->mem_to_plan, time = totals->time_to_plan;
    if (mem.count)
        show_line(page, "Peak / plan", mem.median, true,
                  "the median of %s; %s to %s in all, and %.0f over plan",
                  word_count(mem.count, "matfit run").text, word_percent(mem.least).text,
                  word_percent(mem.most).text, totals->over_plan);
    if (time.count)
        show_line(page, "Time / plan", time.median, false, "the median; 4 in 5 within %s to %s",
                  word_percent(time.low).text, word_percent(time.high).text);
}

void show_totals(const struct page *page, const struct review *review,
                 const struct review_totals *totals)
{
    static const char *const LABELS[RESOURCES] = {"CPU", "Memory", "GPU"};
    const struct total *all = &totals->all;
    show_endings(page, &review->runs);
    for (int i = 0; i < RESOURCES; i++) {
        struct sentence unmeasured = {""};
        if (all->hours[i] - all->measured_hours[i] > 0.005 * all->hours[i])
            say(&unmeasured, ", %s not measured",
                word_amount(all->hours[i] - all->measured_hours[i]).text);
        if (all->hours[i] > 0)
            show_line(page, LABELS[i], total_efficiency(all, i), true,
                      "%s %s-hours asked for, %s idle%s", word_amount(all->hours[i]).text,
                      RESOURCE_UNITS[i], word_amount(all->idle_hours[i]).text, unmeasured.text);
    }
    if (all->limit_seconds > 0)
        show_line(page, "Time limits", total_time_efficiency(all), true,
                  "%s hours asked for, %s taken", word_amount(all->limit_seconds / 3600).text,
                  word_amount(all->seconds / 3600).text);
    if (!review->is_survey) {
        show_spread(page, "Peak memory", totals->mem_peak, word_size);
        show_spread(page, "Time", totals->elapsed, word_time);
    }
    show_plans(page, totals);
}

/* The runs from `first` on that are tasks of its array; 1 when it is in none. */
static size_t array_length(const struct runs *runs, size_t first)
{
    long task, array = run_array(&runs->items[first], &task);
    size_t end = first + 1;
    while (array && end < runs->count && run_array(&runs->items[end], &task) == array)
        end++;
    return end - first;
}

static void show_unfinished_tasks(const struct page *page, const struct job_run *tasks,
                                  size_t count)
{
    struct sentence list = {""};
    long task, array = run_array(tasks, &task);
    for (const struct job_run *run = tasks; run < tasks + count; run++)
        if (run->ending > ENDING_REQUEUED && run->number == run->count && run_array(run, &task) &&
            task >= 0)
            say(&list, "%s%ld", list.text[0] ? "," : "", task);
    if (strlen(list.text) > sizeof list.text / 2)
        show_line(page, "Unfinished", NAN, false, "many tasks of %ld; --csv lists them", array);
    else if (list.text[0])
        show_line(page, "Unfinished", NAN, false, "of %ld: --array=%s", array, list.text);
}

static void show_named(const struct page *page, const struct review *review,
                       const struct review_totals *totals, size_t top)
{
    const struct runs *runs = &review->runs;
    bool left_out = false;
    for (size_t first = 0, count; first < runs->count; first += count) {
        count = array_length(runs, first);
        left_out |= count > MOST_TASKS_IN_FULL;
        for (size_t i = 0; i < count && count <= MOST_TASKS_IN_FULL; i++)
            show_run(page, review, &runs->items[first + i]);
    }
    if (runs->count < 2)
        return;
    page->paragraph(STYLE_HEADING, "Summary");
    show_runs(page, runs, top);
    show_totals(page, review, totals);
    for (size_t first = 0; first < runs->count; first += array_length(runs, first))
        show_unfinished_tasks(page, &runs->items[first], array_length(runs, first));
    if (left_out)
        page->paragraph(STYLE_NOTE, "Name one task, as JOBID_TASK, to see it in full.");
}

void show_review(const struct page *page, const struct review *review,
                 const struct review_totals *totals, size_t top)
{
    struct sentence title = {""};
    const struct job_run *first = review->runs.count ? review->runs.items : NULL;
    if (review->is_survey)
        say(&title, "How well jobs used their allocations%s%s",
            first && *first->cluster && !first->names_cluster ? " on " : "",
            first && !first->names_cluster ? first->cluster : "");
    else
        say(&title, "matfit review: %s", review->runs.count == 1 ? first->id : "jobs");
    page->open(title.text, review->is_survey);
    if (review->is_survey)
        show_survey(page, review, totals, top);
    else
        show_named(page, review, totals, top);
    if (review->comments_unkept)
        page->paragraph(STYLE_NOTE, COMMENTS_UNKEPT_NOTE);
    page->close();
}
