#include "matrix/formats/text/scan.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

/* Small enough that its values seldom overflow a batch, which would make its thread wait. */
#define PIECE_BYTES (128 * KIB)

/* Long enough that a few odd lines do not make it dense. */
#define STRETCH_BYTES (256 * KIB)

struct scan {
    struct text *text;
    const struct line_parser *parser;
    pthread_mutex_t lock;
    pthread_cond_t turn_passed;
    int64_t pieces, turn;
    int threads, status;
};

static int await_turn(struct piece *piece)
{
    struct scan *scan = piece->scan;
    if (piece->has_turn)
        return scan->status;
    pthread_mutex_lock(&scan->lock);
    while (scan->turn != piece->number)
        pthread_cond_wait(&scan->turn_passed, &scan->lock);
    pthread_mutex_unlock(&scan->lock);
    piece->has_turn = true;
    return scan->status;
}

static void pass_turn(struct piece *piece, int status)
{
    struct scan *scan = piece->scan;
    await_turn(piece);
    pthread_mutex_lock(&scan->lock);
    scan->text->line += piece->lines_used;
    scan->status = scan->status ? scan->status : status;
    scan->turn++;
    pthread_cond_broadcast(&scan->turn_passed);
    pthread_mutex_unlock(&scan->lock);
}

static int store_in_turn(struct piece *piece)
{
    const struct line_parser *parser = piece->scan->parser;
    TRY(await_turn(piece));
    return parser->store(parser->context, piece->batch);
}

static void empty_batch(struct piece *piece)
{
    const struct line_parser *parser = piece->scan->parser;
    if (parser->digest)
        parser->digest(parser->context, piece);
    memset(piece->batch, 0, parser->count_bytes);
}

int piece_store(struct piece *piece)
{
    TRY(store_in_turn(piece));
    empty_batch(piece);
    return STATUS_OK;
}

int piece_fail(struct piece *piece, const char *format, ...)
{
    TRY(await_turn(piece));
    char cause[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    const struct text *text = piece->scan->text;
    return text_fail(text, text->line + piece->lines_used, "%s", cause);
}

/* False when the window is used up, or a piece has failed. */
static bool take_piece(struct scan *scan, struct piece *piece, struct span *lines)
{
    struct span *rest = &scan->text->window.lines;
    pthread_mutex_lock(&scan->lock);
    bool taken = rest->at < rest->end && !scan->status;
    if (taken) {
        const char *cut = rest->at + min64(PIECE_BYTES, rest->end - rest->at - 1);
        *lines = (struct span){rest->at, (const char *)memchr(cut, '\n', rest->end - cut) + 1};
        rest->at = lines->end;
        *piece = (struct piece){piece->batch, scan, scan->pieces++, .thread = piece->thread};
    }
    pthread_mutex_unlock(&scan->lock);
    return taken;
}

static int parse_piece(struct piece *piece, struct span lines)
{
    const struct line_parser *parser = piece->scan->parser;
    memset(piece->batch, 0, parser->count_bytes);
    while (lines.at < lines.end) {
        struct span line = span_take_line(&lines);
        int breaks = window_lines_in(&piece->scan->text->window, line) - 1;
        piece->lines_used++;
        if (line.at < line.end)
            TRY(parser->parse(parser->context, piece, line));
        piece->lines_used += breaks;
    }
    return store_in_turn(piece);
}

static void parse_pieces(struct scan *scan)
{
    int thread = __atomic_fetch_add(&scan->threads, 1, __ATOMIC_RELAXED);
    struct piece piece = {scan->text->workspace->parsed + thread * PARSED_BYTES, .thread = thread};
    struct span lines;
    while (take_piece(scan, &piece, &lines)) {
        int status = parse_piece(&piece, lines);
        pass_turn(&piece, status);
        if (!status)
            empty_batch(&piece);
    }
}

int text_scan(struct text *text, const struct line_parser *parser)
{
    double stretch_bytes = 0, kept_before = 0;
    TRY(text_take_share(text));
    while (text->window.path) {
        stretch_bytes += (double)(text->window.lines.end - text->window.lines.at);
        struct scan scan = {text, parser, PTHREAD_MUTEX_INITIALIZER,
                            .turn_passed = PTHREAD_COND_INITIALIZER};
#pragma omp parallel num_threads(text->workspace->threads)
        parse_pieces(&scan);
        TRY(scan.status);
        if (stretch_bytes >= STRETCH_BYTES) {
            text->densest = fmax(text->densest, (text->kept_bytes - kept_before) / stretch_bytes);
            kept_before = text->kept_bytes;
            stretch_bytes = 0;
        }
        if (!text->workspace->surveying)
            meter_progress(text->window.progress, 0, 0);
        TRY(text_next_window(text));
        if (text->window.opens_part && parser->open_part)
            parser->open_part(parser->context, text);
    }
    return text->reading->is_share ? text_add_up_shares(text) : STATUS_OK;
}
