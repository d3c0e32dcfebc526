#include "jobs/linear/dense/tsqr/row_set.h"

#include "base/sizes.h"

static int64_t edge(const json_t *set, size_t index)
{
    return json_integer_value(json_array_get(set, index));
}

static void append_run(json_t *set, int64_t first, int64_t end)
{
    if (first == end)
        return;
    json_array_append_new(set, json_integer(first));
    json_array_append_new(set, json_integer(end));
}

json_t *row_set_add(json_t *set, struct share rows)
{
    json_t *sum = json_array();
    int64_t first = rows.first, end = rows.first + rows.count;
    size_t at = 0, edges = json_array_size(set);
    for (; at < edges && edge(set, at + 1) < first; at += 2)
        append_run(sum, edge(set, at), edge(set, at + 1));
    for (; at < edges && edge(set, at) <= end; at += 2) {
        first = min64(first, edge(set, at));
        end = max64(end, edge(set, at + 1));
    }
    append_run(sum, first, end);
    for (; at < edges; at += 2)
        append_run(sum, edge(set, at), edge(set, at + 1));
    json_decref(set);
    return sum;
}

int64_t row_set_size(const json_t *set)
{
    int64_t rows = 0;
    for (size_t at = 0; at < json_array_size(set); at += 2)
        rows += edge(set, at + 1) - edge(set, at);
    return rows;
}

struct share row_set_gap(const json_t *set, int64_t first, int64_t end)
{
    for (size_t at = 0; at < json_array_size(set) && edge(set, at) < end; at += 2)
        if (edge(set, at) > first)
            end = edge(set, at);
        else
            first = min64(max64(first, edge(set, at + 1)), end);
    return (struct share){first, end - first};
}
