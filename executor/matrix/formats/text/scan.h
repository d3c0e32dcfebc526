/* Parses the rest of a text in several threads. Each takes a piece of the window and fills a batch
 * of its own; batches are stored one at a time, in the order of the text. */
#ifndef MATFIT_MATRIX_FORMATS_TEXT_SCAN_H
#define MATFIT_MATRIX_FORMATS_TEXT_SCAN_H

#include "matrix/formats/text/text.h"

struct piece {
    void *batch; /* PARSED_BYTES */
    struct scan *scan;
    int64_t number, lines_used;
    bool has_turn;
    int thread;
};

struct line_parser {
    void *context;
    /* Gets each line that is not empty, in any thread. */
    int (*parse)(const void *context, struct piece *piece, struct span line);
    int (*store)(void *context, const void *batch);
    size_t count_bytes; /* a batch begins with its counts, which are zeroed to empty it */
    /* Optional: may use up the first lines of each part after the first. */
    void (*open_part)(const void *context, struct text *text);
    /* Optional: gets each batch once it is stored, in its own thread. */
    void (*digest)(const void *context, const struct piece *piece);
};

/* Collective if the reading is split. It may then take only a share: see text_take_share. */
int text_scan(struct text *text, const struct line_parser *parser);

/* For a parser whose batch is full: stores it, once all before it are, and empties it. */
int piece_store(struct piece *piece);

/* Records "path:line: ..." for the line in hand, unless an earlier line is bad too. */
int piece_fail(struct piece *piece, const char *format, ...) PRINTF_LIKE(2);

#endif
