#include "matrix/staging/files/parts.h"

#include "base/status.h"
#include "matrix/staging/files/byte_stream.h"
#include "matrix/staging/files/quotes.h"

#include <string.h>

uint64_t parts_position(const struct parts *parts, struct parts_place place)
{
    for (int part = 0; part < place.part; part++)
        place.offset += parts->items[part].bytes;
    return place.offset;
}

static int move_to_line(const struct byte_stream *stream, char *buffer, uint64_t size,
                        uint64_t *offset)
{
    if (stream->coding != CODING_NONE) {
        *offset = *offset < size / 2 ? 0 : size;
        return STATUS_OK;
    }
    for (*offset -= *offset % FILE_ALIGN; *offset < size; *offset += CODED_BYTES) {
        uint64_t got;
        TRY(file_read_some(stream->file, buffer, CODED_BYTES, *offset, &got));
        const char *feed = memchr(buffer, '\n', got);
        if (feed) {
            *offset += quotes_find_row(feed + 1, buffer + got) - buffer;
            break;
        }
    }
    return STATUS_OK;
}

int parts_find_line(const struct parts *parts, uint64_t position, char *buffer,
                    struct parts_place *place)
{
    *place = (struct parts_place){0, position};
    while (place->part < parts->count && place->offset >= parts->items[place->part].bytes)
        place->offset -= parts->items[place->part++].bytes;
    if (!place->offset)
        return STATUS_OK;
    const struct part *part = &parts->items[place->part];
    struct byte_stream stream;
    int status = byte_stream_open(&stream, part->path, buffer);
    if (!status)
        status = move_to_line(&stream, buffer, part->bytes, &place->offset);
    byte_stream_close(&stream);
    if (place->offset >= part->bytes)
        *place = (struct parts_place){place->part + 1, 0};
    return status;
}
