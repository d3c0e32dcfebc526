/* A review for people: show_*.c say what is on it, text.c and html.c how it looks. */
#ifndef MATFIT_PAGE_PAGE_H
#define MATFIT_PAGE_PAGE_H

#include "accounting/review.h"
#include "judge/totals.h"
#include "text/words.h"

enum style {
    STYLE_SLURM, /* seff's lines */
    STYLE_GOOD,  /* this and the next are verdicts */
    STYLE_BAD,
    STYLE_HEADING,
    STYLE_ADVICE,
    STYLE_COMMAND,
    STYLE_NOTE,
};

/* `share` draws a bar unless it is NAN. With `judged`, its colour says whether it is healthy. */
struct line {
    const char *label;
    double share;
    bool judged;
    struct sentence text;
};

enum grade { GRADE_NONE, GRADE_POOR, GRADE_FAIR, GRADE_GOOD };
enum grade line_grade(const struct line *line);

enum { LISTING_COLUMNS = 14 };

/* A title that starts with '>' is of a column of figures, set to the right. */
struct listing {
    const char *titles[LISTING_COLUMNS + 1];
    size_t rows;
    const void *items;
    /* The last column may instead return text of any length. */
    const char *(*fill)(const void *items, size_t row, struct word cells[LISTING_COLUMNS]);
    const char *anchor; /* unless NULL, each row links to the section of that name and its number */
};

/* A job's id, after its cluster's name where there are several. */
struct word word_job(const struct job_run *run, const char *id);

/* "-" is for what a job did not have, and "?" for what was not measured. */
struct word cell(struct word (*word)(double), double value, bool applies);

struct listing_row {
    struct word cells[LISTING_COLUMNS];
    const char *texts[LISTING_COLUMNS + 1];
};

void listing_row(struct listing_row *row, const struct listing *listing, size_t index);

struct page {
    bool slurm_first; /* seff's lines open a run, rather than close it */
    bool has_charts;  /* and links, to the jobs of each script and user */
    void (*open)(const char *title, bool is_survey);
    /* `anchor` may be NULL. */
    void (*section)(const char *heading, const char *anchor, size_t number);
    void (*open_run)(const struct job_run *run, bool is_first);
    void (*paragraph)(enum style style, const char *text);
    void (*line)(const struct line *line);
    void (*listing)(const struct listing *listing);
    void (*close)(void);
};

extern const struct page TEXT_PAGE, HTML_PAGE;

/* Everything goes to standard output. `top` bounds the tables. */
void show_review(const struct page *page, const struct review *review,
                 const struct review_totals *totals, size_t top);
void show_survey(const struct page *page, const struct review *review,
                 const struct review_totals *totals, size_t top);
void show_totals(const struct page *page, const struct review *review,
                 const struct review_totals *totals);
void show_runs(const struct page *page, const struct runs *runs, size_t top);
void show_run(const struct page *page, const struct review *review, const struct job_run *run);
void show_brief(const struct job_run *run, bool with_id);
void show_slurm_lines(const struct page *page, const struct job_run *run, bool sums_peaks);
void show_devices(const struct page *page, const struct job_run *run);

/* A line of `label` and its text. */
void show_line(const struct page *page, const char *label, double share, bool judged,
               const char *format, ...) PRINTF_LIKE(5);

void show_paragraph(const struct page *page, enum style style, const char *format, ...)
    PRINTF_LIKE(3);

/* Its first `top` rows, and a note if there are more. */
void show_listing(const struct page *page, struct listing listing, size_t top);

/* `text` is escaped. */
void html_element(const char *opening, const char *text, const char *closing);
void html_chart_label(double x, double y, const char *anchor, const char *text);
void html_end_block(void);
void html_charts(const struct job_run *run);
void html_waste_over_time(const struct review *review);
void html_asked_against_used(const struct review_totals *totals, size_t top);

#define COMMENTS_UNKEPT_NOTE                                                                       \
    "This site's accounting keeps no comments, and so none of matfit's records: slurm.conf lacks " \
    "AccountingStoreFlags=job_comment. Report files stand in where they are found under a job's "  \
    "work folder, or named after its id: matfit-seff JOBID FOLDER/report.json."

#endif
