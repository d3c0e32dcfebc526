#include "matrix/formats/text/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#define SAMPLE_BYTES (512 * KIB)
#define EFFORT_OF_OPENING (128 * KIB)
enum { SAMPLES = (SURVEY_BYTES - MAX_LINE_BYTES) / SAMPLE_BYTES - 2 };

static void close_part(struct text_reader *reader)
{
    reader->decoder_bytes = max64(reader->decoder_bytes, reader->stream.decoder_bytes);
    byte_stream_close(&reader->stream);
    reader->carried.end = reader->carried.at = "";
}

static void end_stream_with_share(struct text_reader *reader)
{
    if (reader->next_part - 1 == reader->end.part)
        reader->stream.end = reader->end.offset;
}

static int open_part(struct text *text)
{
    struct text_reader *reader = &text->reader;
    uint64_t begin = reader->next_part == reader->begin.part ? reader->begin.offset : 0;
    reader->effort += reader->next_part ? EFFORT_OF_OPENING : 0;
    text->next.opens_part = !begin;
    const char *path = reader->parts.items[reader->next_part++].path;
    TRY(byte_stream_open(&reader->stream, path, text->workspace->coded));
    reader->lead_bytes = begin % FILE_ALIGN;
    reader->stream.offset = begin - reader->lead_bytes;
    end_stream_with_share(reader);
    return STATUS_OK;
}

/* Passes over the stretch between two samples. Within a compressed part there is no jumping. */
static void jump(struct text *text)
{
    struct text_reader *reader = &text->reader;
    struct byte_stream *stream = &reader->stream;
    int64_t gap = (int64_t)(reader->parts.bytes / SAMPLES - SAMPLE_BYTES);
    int64_t left = (int64_t)(stream->end - stream->offset);
    if (left > gap && stream->coding != CODING_NONE)
        return;
    reader->left_out_some = true;
    if (left > gap) {
        stream->offset += gap - gap % FILE_ALIGN;
        text->next.sampled_at = (int64_t)stream->offset;
        reader->carried.end = reader->carried.at;
        return;
    }
    close_part(reader);
    for (gap -= left; reader->next_part < reader->parts.count; reader->next_part++) {
        gap -= (int64_t)reader->parts.items[reader->next_part].bytes;
        if (gap < 0)
            break;
    }
}

/* As Excel on a Mac saves it. Python on Windows may write \r\r\n. */
static bool first_line_ends_with_cr(const char *at, const char *end)
{
    const char *feed = memchr(at, '\n', end - at);
    const char *cr = memchr(at, '\r', (feed ? feed : end) - at);
    while (cr && cr < end && *cr == '\r')
        cr++;
    return cr && cr != feed;
}

static int read_more(struct text *text, char **at, uint64_t bytes, bool *ended)
{
    struct text_reader *reader = &text->reader;
    uint64_t before = reader->stream.offset, got;
    TRY(byte_stream_read(&reader->stream, *at, bytes, &got));
    if (!before)
        reader->ends_lines_with_cr = first_line_ends_with_cr(*at, *at + got);
    for (uint64_t i = 0; reader->ends_lines_with_cr && i < got; i++)
        if ((*at)[i] == '\r')
            (*at)[i] = '\n';
    reader->stored_bytes += reader->stream.offset - before;
    reader->decoded_bytes += got;
    bool is_slow = reader->stream.coding == CODING_BZIP2 || reader->stream.coding == CODING_XZ;
    reader->effort += is_slow ? 2 * got : got;
    *at += got;
    *ended = got < bytes;
    return STATUS_OK;
}

/* Reads `step` bytes at a time until the window holds a whole line. */
static int read_lines(struct text *text, char *buffer, uint64_t step)
{
    struct text_reader *reader = &text->reader;
    struct window *window = &text->next;
    int64_t carried = reader->carried.end - reader->carried.at;
    char *at = buffer + round_up(carried, FILE_ALIGN); /* aligned, for direct I/O */
    const char *limit = buffer + text->workspace->window_bytes - FILE_ALIGN, *last = NULL;
    char *start = memcpy(at - carried, reader->carried.at, carried);
    start += reader->lead_bytes;
    reader->lead_bytes = 0;
    bool ended = false, midline = window->sampled_at;
    while (!ended && !last && at < limit) {
        TRY(read_more(text, &at, min64(step, limit - at), &ended));
        const char *first = midline ? memchr(start, '\n', at - start) : NULL;
        if (first)
            start += (text->is_table ? quotes_find_row(first + 1, at) : first + 1) - start;
        midline &= !first;
        const char *known =
            text->is_table ? quotes_mark_breaks(start, at, ended, &window->has_breaks) : at;
        last = memrchr(start, '\n', known - start);
    }
    if (ended && !midline && at > start && at[-1] != '\n') {
        last = at;
        *at++ = '\n';
    }
    window->line_too_long = !ended && !last && !window->sampled_at;
    window->lines = (struct span){start, last ? last + 1 : start};
    window->path = reader->parts.items[reader->next_part - 1].path;
    window->progress = (double)reader->stored_bytes / (double)max64(reader->share_bytes, 1);
    reader->delivered_bytes += window->lines.end - start;
    reader->carried = (struct span){last ? last + 1 : at, at};
    if (ended)
        close_part(reader);
    return STATUS_OK;
}

static bool all_read(const struct text_reader *reader)
{
    return !reader->stream.file && reader->next_part == reader->end.part + (reader->end.offset > 0);
}

static int fill_next(void *context, int64_t number, int64_t slot)
{
    struct text *text = context;
    struct text_reader *reader = &text->reader;
    const struct ingest_workspace *workspace = text->workspace;
    bool sampling = workspace->surveying && number && reader->parts.bytes > SURVEY_BYTES;
    text->next = (struct window){0};
    if (sampling && !all_read(reader))
        jump(text);
    if (all_read(reader))
        return STATUS_OK;
    if (workspace->surveying && reader->effort > SURVEY_BYTES) {
        reader->left_out_some = true;
        close_part(reader);
        return STATUS_OK;
    }
    if (!reader->stream.file)
        TRY(open_part(text));
    return read_lines(text, workspace->windows + slot * workspace->window_bytes,
                      sampling ? SAMPLE_BYTES : workspace->window_bytes);
}

static void read_ahead(struct text *text)
{
    worker_submit(&text->worker,
                  (struct worker_task){fill_next, text, text->windows, text->windows % 2});
}

int text_next_window(struct text *text)
{
    if (text->worker.started)
        TRY(worker_wait_all(&text->worker));
    else
        TRY(fill_next(text, text->windows, text->windows % 2));
    int64_t sampled_before = text->window.sampled_at;
    struct window *window = &text->window;
    *window = text->next;
    text->windows++;
    if (window->opens_part || window->sampled_at)
        text->line = 0;
    else
        window->sampled_at = sampled_before;
    if (window->line_too_long)
        return text_fail(text, text->line + 1, "the line is longer than the limit, %s",
                         size_text(MAX_LINE_BYTES).text);
    if (window->opens_part && window->lines.end - window->lines.at > 3 &&
        !memcmp(window->lines.at, "\xef\xbb\xbf", 3))
        window->lines.at += 3;
    if (!window->path || (!text->worker.started && all_read(&text->reader)))
        return STATUS_OK;
    if (!text->worker.started)
        TRY(worker_start(&text->worker));
    read_ahead(text);
    return STATUS_OK;
}

int text_take_share(struct text *text)
{
    struct text_reader *reader = &text->reader;
    const struct parts *parts = &reader->parts;
    const struct ranks *ranks = text->reading->split.ranks;
    if (!ranks || !text->worker.started)
        return STATUS_OK;
    TRY(worker_wait_all(&text->worker));
    uint64_t each = parts->bytes / ranks_size(ranks), rank = ranks_rank(ranks);
    char *buffer = text->workspace->parsed;
    struct parts_place second;
    TRY(parts_find_line(parts, each, buffer, &second));
    /* The head, and what was read ahead of it, must lie in the first node's share. */
    if (reader->ends_lines_with_cr || second.part == parts->count ||
        parts_position(parts, second) <= reader->stored_bytes)
        return STATUS_OK;
    text->reading->is_share = true;
    TRY(parts_find_line(parts, rank * each, buffer, &reader->begin));
    if ((int)rank + 1 < ranks_size(ranks))
        TRY(parts_find_line(parts, (rank + 1) * each, buffer, &reader->end));
    reader->share_bytes = parts_position(parts, reader->end) - parts_position(parts, reader->begin);
    if (!rank) {
        end_stream_with_share(reader);
        return STATUS_OK;
    }
    close_part(reader);
    reader->next_part = reader->begin.part;
    reader->stored_bytes = reader->delivered_bytes = text->line = 0;
    text->window.lines.at = text->window.lines.end;
    text->window.sampled_at = (int64_t)reader->begin.offset;
    read_ahead(text);
    return STATUS_OK;
}

int text_add_up_shares(struct text *text)
{
    struct text_reader *reader = &text->reader;
    double sums[] = {(double)reader->delivered_bytes, text->kept_bytes};
    double most[] = {(double)reader->decoder_bytes, text->densest};
    TRY(ranks_sum(text->reading->split.ranks, sums, COUNT_OF(sums), REAL64));
    TRY(ranks_max(text->reading->split.ranks, most, COUNT_OF(most)));
    reader->delivered_bytes = (uint64_t)sums[0];
    text->kept_bytes = sums[1];
    reader->decoder_bytes = (uint64_t)most[0];
    text->densest = most[1];
    reader->ends_lines_with_cr = false; /* though some parts' lines may */
    return STATUS_OK;
}

static int find_lines(struct text *text)
{
    while (text->window.path && text->window.lines.at == text->window.lines.end)
        TRY(text_next_window(text));
    return STATUS_OK;
}

static int open_text(struct text *text, const struct input_spec *spec)
{
    close_part(&text->reader);
    TRY(parts_of_input(&text->reader.parts, spec));
    text->reader.end.part = text->reader.parts.count;
    text->reader.share_bytes = text->reader.parts.bytes;
    TRY(find_lines(text));
    if (!text->window.path)
        return fail(STATUS_INPUT, "%s: is empty", spec->path);
    return text_skip_lines(text, spec->skip_rows);
}

int text_read(struct reading *reading, struct ingest_workspace *workspace, text_parser *parse)
{
    const struct input_spec *spec = &reading->spec;
    struct text text = {.window.path = spec->path,
                        .reading = reading,
                        .workspace = workspace,
                        .is_table = spec->format == FORMAT_CSV};
    int status = open_text(&text, spec);
    if (!status)
        status = parse(&text);
    worker_stop(&text.worker);
    close_part(&text.reader);
    parts_free(&text.reader.parts);
    return status;
}

int text_next_line(struct text *text, struct span *line)
{
    struct span *lines = &text->window.lines;
    TRY(find_lines(text));
    *line = lines->at ? span_take_line(lines) : (struct span){0};
    text->line += line->at ? window_lines_in(&text->window, *line) : 0;
    return STATUS_OK;
}

int text_skip_lines(struct text *text, int64_t count)
{
    struct span line = {0};
    for (int64_t i = 0; i < count && text->window.path; i += window_lines_in(&text->window, line))
        TRY(text_next_line(text, &line));
    return find_lines(text);
}

int64_t text_extrapolate(const struct text *text, int64_t count)
{
    const struct text_reader *reader = &text->reader;
    if (!text_sampled(text))
        return count;
    double share = (double)reader->stored_bytes / (double)reader->parts.bytes *
                   (double)reader->delivered_bytes / (double)reader->decoded_bytes;
    return (int64_t)fmin(ceil((double)count / share), 0x1p50);
}

void text_add_needs(const struct text *text, struct findings *found)
{
    uint64_t bytes = text_extrapolate(text, (int64_t)text->reader.delivered_bytes);
    found->matrix.parse_bytes = bytes;
    found->unevenness =
        text->densest * (double)text->reader.delivered_bytes / fmax(text->kept_bytes, 1);
    found->cr_lines = text->reader.ends_lines_with_cr;
    found->needs.window_bytes = max64(found->needs.window_bytes, bytes);
    /* A decoder touches no more of its window than there is text. */
    uint64_t most = text_sampled(text) ? 2 * bytes : bytes;
    found->needs.library_bytes = min64(text->reader.decoder_bytes, most + 4 * MIB);
}

int text_fail(const struct text *text, int64_t line, const char *format, ...)
{
    char cause[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    const char *path = text->window.path ? text->window.path : text->reader.parts.items[0].path;
    if (text->window.sampled_at)
        return fail(STATUS_INPUT, "%s: %jd lines after byte %jd: %s", path, (intmax_t)line,
                    (intmax_t)text->window.sampled_at, cause);
    return fail(STATUS_INPUT, "%s:%jd: %s", path, (intmax_t)line, cause);
}
