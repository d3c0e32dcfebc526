#include "report/progress.h"

#include "base/duration.h"

#include <inttypes.h>
#include <math.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_CELLS = 20, LINE_BYTES = 160 };
static const double FIRST_BAR = 0.5, FIRST_LINE = 10, LONGEST_GAP = 300;

void progress_start(struct progress_bar *progress, FILE *to)
{
    *progress = (struct progress_bar){to, isatty(fileno(to)), false, FIRST_LINE};
}

static void describe(FILE *line, const struct meter_reading *meter, double planned, bool with_bar)
{
    fputs(meter->phase ? meter->phase : "starting", line);
    if (meter->fraction >= 0 && with_bar) {
        int full = (int)(meter->fraction * BAR_CELLS);
        fprintf(line, " [%.*s%*s]", full, "####################", BAR_CELLS - full, "");
    }
    if (meter->fraction >= 0)
        fprintf(line, " %.0f%%", floor(100 * meter->fraction));
    if (meter->chunks > 1)
        fprintf(line, ", chunk %" PRId64 " of %" PRId64, meter->chunk, meter->chunks);
    fprintf(line, ", %s so far", duration_text(ceil(meter->seconds)).text);
    if (meter->seconds_left >= 0)
        fprintf(line, ", ETA %s", duration_text(ceil(meter->seconds_left)).text);
    else if (planned > meter->seconds)
        fprintf(line, ", ETA %s by the plan", duration_text(ceil(planned - meter->seconds)).text);
}

static void draw(struct progress_bar *progress, const char *text)
{
    int terminal = fileno(progress->to);
    pid_t foreground = tcgetpgrp(terminal);
    if (foreground > 0 && foreground != getpgrp())
        return;
    struct winsize size = {0};
    ioctl(terminal, TIOCGWINSZ, &size);
    /* The cursor goes back to the margin, so that a warning is printed over the bar. */
    fprintf(progress->to, "\r%.*s\033[K\r", size.ws_col ? size.ws_col - 1 : LINE_BYTES, text);
    progress->drawn = true;
}

void progress_show(struct progress_bar *progress, const struct meter_reading *meter,
                   double planned_seconds)
{
    if (meter->seconds < (progress->is_terminal ? FIRST_BAR : progress->next_line))
        return;
    char text[LINE_BYTES] = "";
    FILE *line = fmemopen(text, sizeof text - 1, "w");
    if (!line)
        return;
    describe(line, meter, planned_seconds, progress->is_terminal);
    fclose(line);
    if (progress->is_terminal)
        draw(progress, text);
    else
        fprintf(progress->to, "matfit: %s\n", text);
    progress->next_line = meter->seconds + fmin(fmax(meter->seconds / 2, FIRST_LINE), LONGEST_GAP);
}

void progress_clear(struct progress_bar *progress)
{
    if (progress->drawn)
        fputs("\033[K", progress->to);
    progress->drawn = false;
}
