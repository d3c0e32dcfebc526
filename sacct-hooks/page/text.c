#include "page/page.h"
#include "text/escape.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LABEL_WIDTH = 21, BAR_CELLS = 20 };
enum block { BLOCK_NONE, BLOCK_SLURM, BLOCK_LINES, BLOCK_OTHER };

static bool coloured;
static enum block last_block;

static void colour(const char *code)
{
    if (coloured)
        printf("\033[%sm", code);
}

/* Blocks stand a blank line apart. */
static void enter(enum block block)
{
    if (last_block != BLOCK_NONE && (block != last_block || block == BLOCK_OTHER))
        putchar('\n');
    last_block = block;
}

static void open_page(const char *title, bool is_survey)
{
    (void)title, (void)is_survey;
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    coloured = isatty(STDOUT_FILENO) && !(no_colour && *no_colour) &&
               !(terminal && !strcmp(terminal, "dumb"));
    last_block = BLOCK_NONE;
}

static void open_run(const struct job_run *run, bool is_first)
{
    if (!is_first) {
        enter(BLOCK_OTHER);
        puts("----");
    }
    if (!run->in_slurm) {
        enter(BLOCK_SLURM);
        fputs("Report: ", stdout);
        put_plain(stdout, run->id);
        putchar('\n');
    }
}

static void paragraph(enum style style, const char *text)
{
    static const char *const COLOURS[] = {
        [STYLE_GOOD] = "1", [STYLE_BAD] = "1;31", [STYLE_HEADING] = "1", [STYLE_NOTE] = NULL};
    if (style == STYLE_ADVICE || style == STYLE_COMMAND)
        fputs(style == STYLE_ADVICE ? "  - " : "  ", stdout);
    else
        enter(style == STYLE_SLURM ? BLOCK_SLURM : BLOCK_OTHER);
    if (COLOURS[style])
        colour(COLOURS[style]);
    put_plain(stdout, text);
    if (COLOURS[style])
        colour("0");
    putchar('\n');
}

static void section(const char *heading, const char *anchor, size_t number)
{
    (void)anchor, (void)number;
    paragraph(STYLE_HEADING, heading);
    last_block = BLOCK_NONE;
}

static void put_cell(const char *text, int width, bool to_right)
{
    int spaces = (int)fmax(width - (double)strlen(text), 0);
    printf("%*s", to_right ? spaces : 0, "");
    put_plain(stdout, text);
    printf("%*s", to_right ? 0 : spaces, "");
}

static void put_line(const struct line *line)
{
    static const char *const COLOURS[] = {
        [GRADE_NONE] = "36", [GRADE_POOR] = "31", [GRADE_FAIR] = "33", [GRADE_GOOD] = "32"};
    enter(BLOCK_LINES);
    put_cell(line->label, LABEL_WIDTH, false);
    putchar(' ');
    if (isfinite(line->share) && line->share >= 0) {
        int full = (int)lround(fmin(line->share, 1) * BAR_CELLS);
        putchar('[');
        colour(COLOURS[line_grade(line)]);
        printf("%.*s", full, "####################");
        colour("0");
        printf("%*s] %4s  ", BAR_CELLS - full, "", word_percent(line->share).text);
    }
    put_plain(stdout, line->text.text);
    putchar('\n');
}

static void put_row(const struct listing *listing, const char *const *texts, const int *widths)
{
    for (int i = 0; listing->titles[i] && texts[i]; i++) {
        bool to_right = listing->titles[i][0] == '>';
        fputs(i ? "  " : "", stdout);
        put_cell(texts[i], to_right || listing->titles[i + 1] ? widths[i] : 0, to_right);
    }
    putchar('\n');
}

static void put_listing(const struct listing *listing)
{
    struct listing_row row = {0};
    const char *titles[LISTING_COLUMNS + 1] = {0};
    int widths[LISTING_COLUMNS] = {0};
    for (int i = 0; listing->titles[i]; i++) {
        titles[i] = listing->titles[i] + (listing->titles[i][0] == '>');
        widths[i] = (int)strlen(titles[i]);
    }
    for (size_t index = 0; index < listing->rows; index++) {
        listing_row(&row, listing, index);
        for (int i = 0; listing->titles[i]; i++)
            widths[i] = (int)fmax(widths[i], (double)strlen(row.texts[i]));
    }
    enter(BLOCK_OTHER);
    put_row(listing, titles, widths);
    for (size_t index = 0; index < listing->rows; index++) {
        listing_row(&row, listing, index);
        put_row(listing, row.texts, widths);
    }
}

static void close_page(void)
{
}

const struct page TEXT_PAGE = {true,      false,    open_page,   section,   open_run,
                               paragraph, put_line, put_listing, close_page};
