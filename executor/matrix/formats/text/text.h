/* A text input as windows of whole lines: from one file or a folder of parts, compressed or not.
 * The next window is read while this one is parsed. A survey of a large input gets samples. */
#ifndef MATFIT_MATRIX_FORMATS_TEXT_TEXT_H
#define MATFIT_MATRIX_FORMATS_TEXT_TEXT_H

#include "base/worker.h"
#include "matrix/staging/files/byte_stream.h"
#include "matrix/staging/files/parts.h"
#include "matrix/staging/files/quotes.h"
#include "matrix/staging/reading.h"

struct span {
    const char *at, *end;
};

struct window {
    struct span lines; /* each ends in \n */
    const char *path;  /* NULL after the last window */
    bool opens_part, line_too_long;
    bool has_breaks;    /* QUOTED_BREAK marks */
    int64_t sampled_at; /* the byte that a sample jumped to, or 0 */
    double progress;    /* the share of the input that ends with it */
};

/* The side that runs ahead. */
struct text_reader {
    struct parts parts;
    struct parts_place begin, end; /* of this node's share */
    uint64_t share_bytes;
    uint64_t lead_bytes; /* from the page at which reading starts to `begin` */
    int next_part;
    struct byte_stream stream;
    struct span carried; /* the start of a line that the last window broke off */
    bool ends_lines_with_cr, left_out_some;
    uint64_t stored_bytes, decoded_bytes, delivered_bytes, decoder_bytes, effort;
};

struct text {
    struct window window; /* its lines shrink as they are used */
    int64_t line;         /* the number of the last line used, in this part */
    struct reading *reading;
    struct ingest_workspace *workspace;
    bool is_table;     /* its quoted cells may hold line breaks */
    double kept_bytes; /* that the lines so far take in scratch; counted by formats of rows */
    double densest;    /* the most of those for each byte of a stretch of the text */
    struct text_reader reader;
    struct worker worker;
    struct window next;
    int64_t windows;
};

/* As a format_reader, for the open text of its reading, after `skip_rows`. */
typedef int text_parser(struct text *text);

int text_read(struct reading *reading, struct ingest_workspace *workspace, text_parser *parse);

int text_next_window(struct text *text);

/* For when the head has been read: narrows a large text to this node's share of its lines, if the
 * reading is split, and sets reading->is_share. Every node decides alike. */
int text_take_share(struct text *text);

/* Collective, after the last window of a share: every node must plan from the same totals. */
int text_add_up_shares(struct text *text);

/* The next line, trimmed as by span_take_line. At the end, line->at is NULL. */
int text_next_line(struct text *text, struct span *line);

/* Uses up lines, and leaves a window that has some, unless the text has ended. */
int text_skip_lines(struct text *text, int64_t count);

/* These three are for after the last window. */
static inline bool text_sampled(const struct text *text)
{
    return text->reader.left_out_some;
}

/* From a count in what was read to one in the whole input. */
int64_t text_extrapolate(const struct text *text, int64_t count);

/* Adds what parsing it takes, to findings whose matrix is filled in. */
void text_add_needs(const struct text *text, struct findings *found);

/* Records "path:line: ..." as bad input. */
int text_fail(const struct text *text, int64_t line, const char *format, ...) PRINTF_LIKE(3);

static inline bool is_blank(char letter)
{
    return letter == ' ' || letter == '\t';
}

static inline bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static inline const char *skip_blanks(const char *at, const char *end)
{
    while (at < end && is_blank(*at))
        at++;
    return at;
}

/* Takes the first of `lines`, without its ending, trailing spaces or DOS's end-of-file mark. */
static inline struct span span_take_line(struct span *lines)
{
    struct span line = {lines->at, memchr(lines->at, '\n', lines->end - lines->at)};
    lines->at = line.end + 1;
    while (line.end > line.at &&
           (line.end[-1] == '\r' || line.end[-1] == ' ' || line.end[-1] == 26))
        line.end--;
    return line;
}

/* How many lines of the file one of the window's is. */
static inline int window_lines_in(const struct window *window, struct span line)
{
    int count = 1;
    for (; window->has_breaks && line.at < line.end; line.at++)
        count += *line.at == QUOTED_BREAK;
    return count;
}

/* For "%.*s": at most the first 40 bytes. */
#define QUOTED(span) (int)min64((span).end - (span).at, 40), (span).at

#endif
