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

static int move_to_line(const struct file *file, char *buffer, uint64_t size, uint64_t *offset)
{
    struct byte_stream stream;
    TRY(byte_stream_of_file(&stream, file, buffer));
    if (stream.coding != CODING_NONE) {
        *offset = *offset < size / 2 ? 0 : size;
        return STATUS_OK;
    }
    for (*offset -= *offset % FILE_ALIGN; *offset < size; *offset += CODED_BYTES) {
        uint64_t got;
        TRY(file_read_some(file, buffer, CODED_BYTES, *offset, &got));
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
    struct file file;
    TRY(file_open(&file, part->path, FILE_INPUT));
    int status = move_to_line(&file, buffer, part->bytes, &place->offset);
    file_close(&file);
    if (place->offset >= part->bytes)
        *place = (struct parts_place){place->part + 1, 0};
    return status;
}
