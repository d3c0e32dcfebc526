/* The pictures of many jobs. Their size does not depend on how many there are. */
#include "accounting/policy.h"
#include "base/sizes.h"
#include "page/page.h"

#include <math.h>
#include <time.h>

enum {
    WIDTH = 1000,
    LEFT = 64,
    TOP = 10,
    HEIGHT = 190,
    AXIS = 24,
    MOST_BARS = 62,
    MOST_LABELS = 10
};
enum { SIDE = 400, PLOT_HEIGHT = 250, MOST_DOTS = 200 };

static const char *const COLOURS[RESOURCES] = {"green", "blue", "violet"};

struct bars {
    double start, seconds;
    int count;
    double waste[MOST_BARS + 2][RESOURCES];
};

static struct period span_of(const struct review *review)
{
    struct period span = {NAN, NAN};
    for (const struct job_run *run = review->runs.items; run != runs_end(&review->runs); run++)
        if (run->waste > 0) {
            span.since = fmin(span.since, run->start);
            span.until = fmax(span.until, fmax(run->end, run->start + run->elapsed));
        }
    return span.until > span.since && isfinite(review->window.since) ? review->window : span;
}

/* Bars of a round length, which start at a round local time. */
static void lay_out(struct bars *bars, struct period span)
{
    static const double LENGTHS[] = {60, 300, 900, 3600, 3 * 3600, 6 * 3600, 86400, 7 * 86400};
    double length = span.until - span.since;
    bars->seconds = 86400 * ceil(length / MOST_BARS / 86400);
    for (size_t i = COUNT_OF(LENGTHS); i-- > 0 && length / LENGTHS[i] <= MOST_BARS;)
        bars->seconds = LENGTHS[i];
    struct tm local = {0};
    localtime_r(&(time_t){(time_t)span.since}, &local);
    bars->start =
        span.since - fmod(span.since + (double)local.tm_gmtoff, fmin(bars->seconds, 86400));
    bars->count = (int)fmin(ceil((span.until - bars->start) / bars->seconds), MOST_BARS + 2);
}

/* Slurm has only totals, so a run's waste is spread evenly over its time. */
static void add_run(struct bars *bars, const struct job_run *run, struct period span)
{
    double from = fmax(run->start, span.since);
    double to = fmin(fmax(run->end, run->start + run->elapsed), span.until);
    if (!(run->waste > 0 && to > from))
        return;
    for (int bar = (int)fmax((from - bars->start) / bars->seconds, 0); bar < bars->count; bar++) {
        double start = bars->start + bar * bars->seconds;
        double inside = fmin(to, start + bars->seconds) - fmax(from, start);
        if (inside <= 0)
            break;
        for (int i = 0; i < RESOURCES; i++)
            bars->waste[bar][i] += run->waste_of[i] * inside / (to - from);
    }
}

static struct word bar_label(const struct bars *bars, int bar, bool in_full)
{
    struct word label = {""};
    struct tm local;
    if (localtime_r(&(time_t){(time_t)(bars->start + bar * bars->seconds + 1)}, &local))
        strftime(label.text, sizeof label.text,
                 bars->seconds >= 86400                                 ? "%b %e"
                 : in_full || bars->seconds * bars->count > 86400 * 1.5 ? "%b %e, %R"
                                                                        : "%R",
                 &local);
    return label;
}

/* 1, 2 or 5 times a power of ten. */
static double round_step(double least)
{
    double power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static void put_bars(const struct bars *bars, double ceiling)
{
    double width = (double)(WIDTH - LEFT) / bars->count;
    for (int bar = 0; bar < bars->count; bar++) {
        const double *waste = bars->waste[bar];
        double y = TOP + HEIGHT;
        printf("<g><title>%s: %s</title>", bar_label(bars, bar, true).text,
               word_amount(waste[0] + waste[1] + waste[2]).text);
        for (int i = 0; i < RESOURCES; i++) {
            double height = HEIGHT * waste[i] / ceiling;
            printf(
                "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"var(--%s)\"/>",
                LEFT + (bar + 0.1) * width, y -= height, 0.8 * width, height, COLOURS[i]);
        }
        puts("</g>");
        if (bar % ((bars->count + MOST_LABELS - 1) / MOST_LABELS) == 0 &&
            (bar + 0.5) * width < WIDTH - LEFT - 40)
            html_chart_label(LEFT + (bar + 0.5) * width, TOP + HEIGHT + 17, "middle",
                             bar_label(bars, bar, false).text);
    }
}

void html_waste_over_time(const struct review *review)
{
    static const char *const NAMES[RESOURCES] = {"idle cores", "idle memory", "idle GPUs"};
    struct period span = span_of(review);
    if (!(span.until > span.since))
        return;
    struct bars bars = {0};
    lay_out(&bars, span);
    for (const struct job_run *run = review->runs.items; run != runs_end(&review->runs); run++)
        add_run(&bars, run, span);
    double highest = 0, sums[RESOURCES] = {0};
    for (int bar = 0; bar < bars.count; bar++) {
        highest = fmax(highest, bars.waste[bar][0] + bars.waste[bar][1] + bars.waste[bar][2]);
        for (int i = 0; i < RESOURCES; i++)
            sums[i] += bars.waste[bar][i];
    }
    if (!(highest > 0 && isfinite(highest)))
        return;
    double step = round_step(highest / 5);
    int steps = (int)ceil(highest / step);
    HTML_PAGE.section("Waste over time", NULL, 0);
    printf("<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"Waste over time\">\n", WIDTH,
           TOP + HEIGHT + AXIS);
    for (int i = 0; i <= steps; i++) {
        double y = TOP + HEIGHT * (1 - (double)i / steps);
        printf("<path d=\"M%d %.1fH%d\" stroke=\"var(--rule)\"/>"
               "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%s</text>\n",
               LEFT, y, WIDTH, LEFT - 6, y + 4, word_amount(i * step).text);
    }
    put_bars(&bars, steps * step);
    printf("</svg>\n<p class=\"key\"><span>In %s for each %s:</span>", policy_unit(),
           bars.seconds == 86400  ? "day"
           : bars.seconds == 3600 ? "hour"
                                  : word_time(bars.seconds).text);
    for (int i = 0; i < RESOURCES; i++)
        if (sums[i] > 0)
            printf(" <span><i style=\"background:var(--%s)\"></i>%s, %s in all</span>", COLOURS[i],
                   NAMES[i], word_amount(sums[i]).text);
    puts("</p>");
}

/* Both axes run over the same marks, on a log scale. */
struct plot {
    const char *title, *asked, *used;
    double marks[6];
    struct word (*word)(double);
    bool is_memory;
};

static double place(const struct plot *plot, double value)
{
    double least = plot->marks[0], most = plot->marks[COUNT_OF(plot->marks) - 1];
    return fmin(fmax(log(value / least) / log(most / least), 0), 1);
}

static void put_dot(const struct plot *plot, const struct review_totals *totals, size_t index,
                    bool is_linked)
{
    const struct total *scripts = totals->groups[BY_SCRIPT], *script = &scripts[index];
    double asked = plot->is_memory ? script->most_mem_asked : script->longest_limit;
    double used = plot->is_memory ? script->most_mem : script->longest;
    if (!(asked > 0 && used > 0))
        return;
    if (is_linked)
        printf("<a href=\"#%s-%zu\">", GROUPING_NAMES[BY_SCRIPT], index);
    printf("<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f\" class=\"%s\"><title>",
           LEFT + SIDE * place(plot, asked), TOP + PLOT_HEIGHT * (1 - place(plot, used)),
           2.5 + 10 * sqrt(fmin(fmax(script->waste / scripts->waste, 0), 1)),
           used < 0.25 * asked ? "poor" : "fine");
    html_element("", script->name, ", ");
    html_element("", script->worst->user, ": ");
    printf("%s of %s</title></circle>%s\n", plot->word(used).text, plot->word(asked).text,
           is_linked ? "</a>" : "");
}

static void put_plot(const struct plot *plot, const struct review_totals *totals, size_t top)
{
    printf("<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">\n", WIDTH / 2,
           TOP + PLOT_HEIGHT + 2 * AXIS, plot->title);
    for (size_t i = 0; i < COUNT_OF(plot->marks); i++) {
        double along = place(plot, plot->marks[i]);
        double x = LEFT + SIDE * along, y = TOP + PLOT_HEIGHT * (1 - along);
        printf("<path d=\"M%d %.1fh%dM%.1f %dv%d\" stroke=\"var(--rule)\"/>\n", LEFT, y, SIDE, x,
               TOP, PLOT_HEIGHT);
        html_chart_label(LEFT - 6, y + 4, "end", plot->word(plot->marks[i]).text);
        html_chart_label(x, TOP + PLOT_HEIGHT + 17, "middle", plot->word(plot->marks[i]).text);
    }
    printf("<path d=\"M%d %dl%d %d\" stroke=\"var(--soft)\" stroke-dasharray=\"5 4\"/>\n", LEFT,
           TOP + PLOT_HEIGHT, SIDE, -PLOT_HEIGHT);
    html_chart_label(LEFT + SIDE / 2.0, TOP + PLOT_HEIGHT + 38, "middle", plot->asked);
    html_chart_label(LEFT + 8, TOP + 17, "start", plot->used);
    size_t count = totals->group_counts[BY_SCRIPT];
    for (size_t i = count < MOST_DOTS ? count : MOST_DOTS; i-- > 0;)
        put_dot(plot, totals, i, i < top);
    puts("</svg>");
}

void html_asked_against_used(const struct review_totals *totals, size_t top)
{
    static const struct plot PLOTS[] = {
        {"Memory asked against used",
         "memory asked for",
         "highest peak",
         {64 * MIB, 512 * MIB, 4 * GIB, 32 * GIB, 256 * GIB, 2048 * GIB},
         word_size,
         true},
        {"Time asked against used",
         "time asked for",
         "longest run",
         {10, 120, 1200, 4 * 3600, 2 * 86400, 14 * 86400},
         word_time,
         false}};
    html_end_block();
    puts("<div class=\"pair\">");
    for (size_t i = 0; i < COUNT_OF(PLOTS); i++)
        put_plot(&PLOTS[i], totals, top);
    printf(
        "</div>\n<p class=\"note\">A dot for each of the %d most wasteful scripts at most, sized "
        "by its waste. On the dashed line a script uses all that it asks for; a red one never "
        "used a quarter of it.</p>\n",
        MOST_DOTS);
}
