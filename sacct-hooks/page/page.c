#include "page/page.h"

#include <math.h>
#include <stdarg.h>

enum grade line_grade(const struct line *line)
{
    if (!line->judged)
        return GRADE_NONE;
    return line->share < 0.25 || line->share > 1.05 ? GRADE_POOR
           : line->share < 0.6                      ? GRADE_FAIR
                                                    : GRADE_GOOD;
}

struct word word_job(const struct job_run *run, const char *id)
{
    char text[256];
    snprintf(text, sizeof text, "%.20s:%s", run->cluster, id);
    return word_text(run->names_cluster ? text : id);
}

struct word cell(struct word (*word)(double), double value, bool applies)
{
    return !applies ? word_text("-") : isnan(value) ? word_text("?") : word(value);
}

void listing_row(struct listing_row *row, const struct listing *listing, size_t index)
{
    const char *last = listing->fill(listing->items, index, row->cells);
    for (int i = 0; listing->titles[i]; i++)
        row->texts[i] = last && !listing->titles[i + 1] ? last : row->cells[i].text;
}

void show_line(const struct page *page, const char *label, double share, bool judged,
               const char *format, ...)
{
    struct line line = {.label = label, .share = share, .judged = judged};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line.text.text, sizeof line.text.text, format, arguments);
    va_end(arguments);
    page->line(&line);
}

void show_paragraph(const struct page *page, enum style style, const char *format, ...)
{
    struct sentence paragraph;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(paragraph.text, sizeof paragraph.text, format, arguments);
    va_end(arguments);
    page->paragraph(style, paragraph.text);
}

void show_listing(const struct page *page, struct listing listing, size_t top)
{
    size_t left_out = listing.rows > top ? listing.rows - top : 0;
    listing.rows -= left_out;
    page->listing(&listing);
    if (left_out)
        show_paragraph(page, STYLE_NOTE, "%zu more are left out; --top=0 shows all.", left_out);
}
