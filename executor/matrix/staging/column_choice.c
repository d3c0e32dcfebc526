#include "matrix/staging/column_choice.h"

#include <stdlib.h>
#include <strings.h>

/* "3", "2-5" or "last", counted from 1. */
static bool parse_numbers(const char *item, int64_t width, struct column_run *run)
{
    if (!strcasecmp(item, "last") || !strcmp(item, "-1")) {
        *run = (struct column_run){width - 1, 1};
        return true;
    }
    char *end;
    int64_t first = strtoll(item, &end, 10), last = first;
    if (end == item || first < 0)
        return false;
    if (*end == '-' && !strcasecmp(end + 1, "last")) {
        last = width;
        end += strlen(end);
    } else if (*end == '-') {
        last = max64(0, strtoll(end + 1, &end, 10));
    }
    *run = (struct column_run){first - 1, min64(last, INT64_MAX - 1) - first + 1};
    return !*end;
}

static bool any_name(const char *const *items, int count)
{
    struct column_run run;
    for (int i = 0; i < count; i++)
        if (items[i] && !parse_numbers(items[i], 1, &run))
            return true;
    return false;
}

bool picks_by_name(const struct input_spec *spec)
{
    return any_name(&spec->target_column, 1) ||
           any_name(spec->columns.items, spec->columns.count) ||
           any_name(spec->ignore.items, spec->ignore.count);
}

static int find_run(const struct input_spec *spec, const char *item, int64_t width,
                    struct column_names names, struct column_run *run)
{
    int64_t named = -1;
    if (names.find)
        TRY(names.find(names.context, item, &named));
    bool numbered = parse_numbers(item, width, run);
    bool in_range =
        numbered && run->first >= 0 && run->count > 0 && run->count <= width - run->first;
    /* Plain numbers always count from 1, also under a header of numbers. */
    if (named >= 0 && !(in_range && !item[strspn(item, "0123456789")]))
        *run = (struct column_run){named, 1};
    else if (!numbered)
        return fail(STATUS_INPUT, "%s: has no column named '%s'%s; check %s", spec->path, item,
                    names.find ? "" : ", as it has no header", spec->key);
    else if (!in_range)
        return fail(STATUS_INPUT, "%s: has no column %s: they count from 1 to %jd; check %s",
                    spec->path, item, (intmax_t)width, spec->key);
    return STATUS_OK;
}

void leave_out_columns(struct column_choice *choice, struct column_run gone)
{
    struct column_choice before = *choice;
    choice->run_count = 0;
    choice->cols = 0;
    for (int i = 0; i < before.run_count; i++) {
        int64_t first = before.runs[i].first, end = first + before.runs[i].count;
        int64_t resume = max64(first, gone.first + gone.count);
        struct column_run sides[] = {{first, min64(end, gone.first) - first},
                                     {resume, end - resume}};
        for (int side = 0; side < 2; side++)
            if (sides[side].count > 0) {
                choice->runs[choice->run_count++] = sides[side];
                choice->cols += sides[side].count;
            }
    }
}

static int take_listed(struct column_choice *choice, const struct input_spec *spec, int64_t width,
                       struct column_names names)
{
    for (int i = 0; i < spec->columns.count; i++) {
        struct column_run run;
        TRY(find_run(spec, spec->columns.items[i], width, names, &run));
        int64_t before = choice->cols;
        leave_out_columns(choice, run);
        if (choice->cols < before)
            return fail(STATUS_INPUT, "%s: %s.columns repeats '%s'", spec->place, spec->key,
                        spec->columns.items[i]);
        choice->runs[choice->run_count++] = run;
        choice->cols += run.count;
    }
    return STATUS_OK;
}

int choose_columns(struct column_choice *choice, const struct input_spec *spec, int64_t width,
                   struct column_names names)
{
    bool all = !spec->columns.count;
    *choice = (struct column_choice){all ? width : 0, -1, all, {{0, width}}};
    TRY(take_listed(choice, spec, width, names));
    struct column_run run;
    for (int i = 0; i < spec->ignore.count; i++) {
        TRY(find_run(spec, spec->ignore.items[i], width, names, &run));
        leave_out_columns(choice, run);
    }
    if (spec->target_column) {
        TRY(find_run(spec, spec->target_column, width, names, &run));
        if (run.count != 1)
            return fail(STATUS_INPUT, "%s: %s.target must be one column", spec->place, spec->key);
        choice->target = run.first;
        leave_out_columns(choice, run);
    }
    if (!choice->cols)
        return fail(STATUS_INPUT, "%s: %s leaves none of its %jd columns for the matrix",
                    spec->path, spec->key, (intmax_t)width);
    return STATUS_OK;
}
