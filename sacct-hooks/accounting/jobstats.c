#include "accounting/jobstats.h"

#include <math.h>
#include <resolv.h>
#include <string.h>
#include <zlib.h>

enum { PACKED_BYTES = 64 << 10, UNPACKED_BYTES = 4 << 20, GZIP_WINDOW = 16 + MAX_WBITS };

json_t *jobstats_nodes(const char *admin_comment)
{
    static unsigned char packed[PACKED_BYTES], text[UNPACKED_BYTES];
    if (strncmp(admin_comment, "JS1:", 4))
        return NULL;
    int length = b64_pton(admin_comment + 4, packed, sizeof packed);
    z_stream stream = {
        .next_in = packed, .avail_in = length, .next_out = text, .avail_out = sizeof text};
    if (length <= 0 || inflateInit2(&stream, GZIP_WINDOW) != Z_OK)
        return NULL;
    json_t *summary = inflate(&stream, Z_FINISH) == Z_STREAM_END
                          ? json_loadb((char *)text, stream.total_out, 0, NULL)
                          : NULL;
    inflateEnd(&stream);
    json_t *nodes = json_incref(json_object_get(summary, "nodes"));
    json_decref(summary);
    return nodes;
}

static void add(struct jobstats_figure *figure, const json_t *json)
{
    double value = json_number_value(json);
    if (!json_is_number(json) || value < 0 || value > 0x1p60)
        return;
    figure->sum = fmax(figure->sum, 0) + value;
    figure->largest = fmax(figure->largest, value);
    figure->count++;
}

struct jobstats_figure jobstats_figure(json_t *nodes, const char *key)
{
    struct jobstats_figure figure = {NAN, NAN, 0};
    const char *name, *index;
    json_t *node, *of_gpu;
    json_object_foreach(nodes, name, node)
    {
        json_t *value = json_object_get(node, key);
        add(&figure, value);
        json_object_foreach(value, index, of_gpu) add(&figure, of_gpu);
    }
    return figure;
}
