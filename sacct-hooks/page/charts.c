/* The HTML page's pictures: the time split from the record, the rest from the report's timeline. */
#include "base/json.h"
#include "judge/judge.h"
#include "page/page.h"

#include <math.h>
#include <string.h>

enum { WIDTH = 900, LEFT = 56, TOP = 22, AXIS = 22, LETTER_WIDTH = 7 };

struct chart {
    const json_t *timeline;
    double seconds, ceiling, height;
};

static void put_key(const char *colour, const char *name, const char *figure)
{
    printf("<span><i style=\"background:var(--%s)\"></i>%s ", colour, name);
    html_element("", figure, "</span>");
}

static void put_time_split(const struct record *record)
{
    static const char *const COLOURS[TIME_PARTS] = {
        [TIME_PARSE] = "violet", [TIME_COMPUTE] = "green",      [TIME_DISK] = "red",
        [TIME_COPY] = "amber",   [TIME_COMMUNICATION] = "blue", [TIME_OTHER] = "soft"};
    fputs("<h2>Where the time went</h2>\n<div class=\"stack\">", stdout);
    for (int part = 0; part < TIME_PARTS; part++)
        if (record->time[part] > 0)
            printf("<div style=\"width:%.2f%%;background:var(--%s)\"></div>",
                   100 * record->time[part] / record->seconds, COLOURS[part]);
    fputs("</div>\n<p class=\"key\">", stdout);
    for (int part = 0; part < TIME_PARTS; part++)
        if (record->time[part] > 0)
            put_key(COLOURS[part], TIME_PART_NAMES[part],
                    word_percent(record->time[part] / record->seconds).text);
    puts("</p>");
}

static double figure(const struct chart *chart, size_t point, const char *key)
{
    return json_number_at(json_array_get(chart->timeline, point), key);
}

static double largest(const struct chart *chart, const char *key)
{
    double most = NAN;
    for (size_t i = 0; i < json_array_size(chart->timeline); i++)
        most = fmax(most, figure(chart, i, key));
    return most;
}

static double x_of(const struct chart *chart, double seconds)
{
    return LEFT + (WIDTH - LEFT - 1) * fmin(fmax(seconds / chart->seconds, 0), 1);
}

static double y_of(const struct chart *chart, double value)
{
    return TOP + chart->height * (1 - fmin(fmax(value / chart->ceiling, 0), 1));
}

static void put_level(const struct chart *chart, double value, const char *colour, bool dashed)
{
    if (value >= 0)
        printf("<path d=\"M%d %.1fH%d\" stroke=\"var(--%s)\"%s/>\n", LEFT, y_of(chart, value),
               WIDTH, colour, dashed ? " stroke-width=\"1.5\" stroke-dasharray=\"6 4\"" : "");
}

static const char *phase_at(const struct chart *chart, size_t point)
{
    return json_text_at(json_array_get(chart->timeline, point), "phase");
}

/* A phase is named where it is wide enough for that. */
static void put_phases(const struct chart *chart)
{
    double left = LEFT;
    for (size_t i = 0; i < json_array_size(chart->timeline); i++) {
        const char *phase = phase_at(chart, i);
        if (!strcmp(phase, phase_at(chart, i + 1)))
            continue;
        double right = x_of(chart, figure(chart, i, "seconds"));
        printf("<path d=\"M%.1f 2V%.1f\" stroke=\"var(--rule)\"/>\n", right, y_of(chart, 0));
        if (right - left >= LETTER_WIDTH * (double)strlen(phase))
            html_chart_label((left + right) / 2, TOP - 9, "middle", phase);
        left = right;
    }
}

static void open_chart(const struct chart *chart, const char *title, double top_mark,
                       struct word (*word)(double))
{
    printf("<h2>%s</h2>\n<svg viewBox=\"0 0 %d %.0f\" role=\"img\" aria-label=\"%s\">\n", title,
           WIDTH, TOP + chart->height + AXIS, title);
    for (int half = 0; half <= 2; half++) {
        double value = top_mark * half / 2;
        put_level(chart, value, "rule", false);
        html_chart_label(LEFT - 6, y_of(chart, value) + 4, "end", half ? word(value).text : "0");
    }
    for (int quarter = 1; quarter <= 4; quarter++)
        html_chart_label(x_of(chart, chart->seconds * quarter / 4), y_of(chart, 0) + 16,
                         quarter == 4 ? "end" : "middle",
                         word_time(chart->seconds * quarter / 4).text);
}

/* Each point holds for the stretch that it ends. What is unknown is left blank. */
static void put_series(const struct chart *chart, const char *key, const char *colour)
{
    printf("<path stroke=\"var(--%s)\" stroke-width=\"1.5\" fill=\"var(--%s)\" "
           "fill-opacity=\".15\" d=\"M%d %.1f",
           colour, colour, LEFT, y_of(chart, 0));
    for (size_t i = 0; i < json_array_size(chart->timeline); i++)
        printf("V%.1fH%.1f", y_of(chart, figure(chart, i, key)),
               x_of(chart, figure(chart, i, "seconds")));
    printf("V%.1f\"/>\n", y_of(chart, 0));
}

static void put_memory(struct chart chart, const struct job_run *run)
{
    double limit = run->mem / fmax(run->nodes, 1), plan = run->record.mem_plan;
    double peak = largest(&chart, "mem_bytes"), most = fmax(fmax(limit, plan), peak);
    chart.ceiling = most;
    chart.height = 110;
    open_chart(&chart, "Memory against its limit", most, word_size);
    put_phases(&chart);
    put_series(&chart, "mem_bytes", "blue");
    put_level(&chart, plan, "amber", true);
    put_level(&chart, limit, "red", true);
    fputs("</svg>\n<p class=\"key\">", stdout);
    put_key("blue", "in use, peak", word_size(peak).text);
    if (!isnan(plan))
        put_key("amber", "planned", word_size(plan).text);
    put_key("red", "limit", isnan(limit) ? "none" : word_size(limit).text);
    puts("</p>");
}

static void put_use(struct chart chart, const struct job_run *run)
{
    bool has_gpu = !isnan(largest(&chart, "gpu"));
    chart.ceiling = 1;
    chart.height = 80;
    open_chart(&chart, has_gpu ? "CPU and GPU use" : "CPU use", 1, word_percent);
    put_series(&chart, "cpu", "green");
    if (has_gpu)
        put_series(&chart, "gpu", "violet");
    fputs("</svg>\n<p class=\"key\">", stdout);
    put_key("green", "CPU", word_percent(run->efficiency[RESOURCE_CPU]).text);
    if (has_gpu || run->record.gpus > 0)
        put_key("violet", "GPU", word_percent(run->record.gpu_utilization).text);
    puts("</p>");
}

void html_charts(const struct job_run *run)
{
    html_end_block();
    if (run->record.seconds > 0 && run_is_planned(run))
        put_time_split(&run->record);
    struct chart chart = {.timeline = json_at(run->report, "measured.timeline")};
    chart.seconds = largest(&chart, "seconds");
    if (chart.seconds > 0) {
        put_memory(chart, run);
        put_use(chart, run);
    } else if (run->has_record) {
        puts("<p class=\"note\">Use over time is in this run's report.json, which could not be "
             "read.</p>");
    }
}
