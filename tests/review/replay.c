/* Replays a trace through --matfit-learn's own rule, in time order: each task is sized from the
 * runs of its kind that had ended when it was submitted. A killed run is charged in full, as idle,
 * and then runs again at the user's figures. A trace has no time limits, so the user's is none.
 *
 * Usage: replay TRACE.csv, with the columns kind,submit_s,end_s,run_s,asked_mib,peak_mib. */
#include "base/sizes.h"
#include "learn/rule.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SUBMIT, END, RUN, ASKED, PEAK, COLUMNS };

struct task {
    char kind[128];
    double of[COLUMNS];
    size_t line;
};

struct tally {
    double tasks, idle_before, idle, memory_kills, timeouts;
};

static int by_kind_and_time(const void *left, const void *right)
{
    const struct task *a = left, *b = right;
    int order = strcmp(a->kind, b->kind);
    double later = a->of[SUBMIT] != b->of[SUBMIT] ? a->of[SUBMIT] - b->of[SUBMIT]
                                                  : (double)a->line - (double)b->line;
    return order ? order : (later > 0) - (later < 0);
}

static size_t read_trace(FILE *file, struct task **tasks)
{
    size_t count = 0;
    char line[512];
    for (bool is_header = true; fgets(line, sizeof line, file); is_header = false) {
        struct task task = {.line = count};
        char *rest = line;
        snprintf(task.kind, sizeof task.kind, "%.127s", strsep(&rest, ","));
        int columns = 0;
        for (; columns < COLUMNS && rest; columns++)
            task.of[columns] = strtod(strsep(&rest, ","), NULL);
        if (is_header || columns < COLUMNS)
            continue;
        if (!(*tasks = reallocarray(*tasks, count + 1, sizeof task)))
            abort();
        (*tasks)[count++] = task;
    }
    return count;
}

struct runs_so_far {
    struct past_run *all, *ended;
    size_t count;
};

static size_t ended_by(const struct runs_so_far *runs, double now)
{
    size_t count = 0;
    for (size_t i = 0; i < runs->count; i++)
        if (runs->all[i].end <= now)
            runs->ended[count++] = runs->all[i];
    return count;
}

static void add_run(struct runs_so_far *runs, enum sample_outcome outcome, double used,
                    double limit, double end, double seconds)
{
    runs->all[runs->count++] = (struct past_run){outcome, used, limit, end - seconds, end, 0, 0, 0};
}

static void replay_task(struct tally *tally, const double *task, struct runs_so_far *memory,
                        struct runs_so_far *time)
{
    double asked = task[ASKED] * MIB, peak = task[PEAK] * MIB, run = task[RUN], end = task[END];
    double mem = rule_for_memory(memory->ended, ended_by(memory, task[SUBMIT]), asked).value;
    double limit = rule_for_time(time->ended, ended_by(time, task[SUBMIT]), INFINITY).value;
    bool for_memory = peak > mem && mem < asked, for_time = !for_memory && run > limit;
    tally->tasks++;
    tally->idle_before += fmax(asked - peak, 0) * run;
    if (for_memory || for_time) {
        tally->memory_kills += for_memory;
        tally->timeouts += for_time;
        tally->idle += mem * run;
        add_run(memory, for_memory ? SAMPLE_KILLED : SAMPLE_OTHER, NAN, mem, end, run);
        add_run(time, for_time ? SAMPLE_KILLED : SAMPLE_OTHER, NAN, limit, end, run);
        mem = asked;
        end += run;
    }
    tally->idle += fmax(mem - peak, 0) * run;
    add_run(memory, SAMPLE_DONE, peak, mem, end, run);
    add_run(time, SAMPLE_DONE, run, limit, end, run);
}

int main(int argc, char **argv)
{
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    struct task *tasks = NULL;
    size_t count = file ? read_trace(file, &tasks) : 0;
    if (file)
        fclose(file);
    if (!count) {
        fputs("Usage: replay TRACE.csv\n", stderr);
        return 2;
    }
    qsort(tasks, count, sizeof *tasks, by_kind_and_time);
    struct past_run *room = calloc(8 * count, sizeof *room);
    if (!room)
        abort();
    struct runs_so_far memory = {room, room + 2 * count, 0};
    struct runs_so_far time = {room + 4 * count, room + 6 * count, 0};
    struct tally tally = {0};
    for (size_t i = 0; i < count; i++) {
        if (i && strcmp(tasks[i].kind, tasks[i - 1].kind))
            memory.count = time.count = 0;
        replay_task(&tally, tasks[i].of, &memory, &time);
    }
    printf("{\"tasks\": %.0f, \"idle_gib_hours_before\": %.1f, \"idle_gib_hours\": %.1f, "
           "\"cut_percent\": %.2f, \"memory_kills\": %.0f, \"timeouts\": %.0f, "
           "\"killed_percent\": %.3f}\n",
           tally.tasks, tally.idle_before / GIB / 3600, tally.idle / GIB / 3600,
           100 * (1 - tally.idle / tally.idle_before), tally.memory_kills, tally.timeouts,
           100 * (tally.memory_kills + tally.timeouts) / tally.tasks);
    free(room);
    free(tasks);
    return 0;
}
