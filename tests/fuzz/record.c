/* The accounting record's reader, and its writer on a report that anyone may have written. */
#include "record.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static void read_all(char *comment)
{
    size_t user_length = record_user_length(comment);
    struct record record;
    if (!record_read(&record, comment))
        return;
    if (strlen(comment) != user_length)
        abort();
    struct record_advice advice[RECORD_ADVICE_MAX];
    record_advice(&record, advice);
    struct record_part part;
    for (int i = 0; record_part(&part, record.gpu_each, i); i++)
        continue;
    char path[PATH_MAX];
    record_output(&record, path);
    json_decref(record_json(&record));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size), line[COMMENT_LIMIT];
    json_t *report = json_loads(text, 0, NULL);
    if (report && record_write(line, sizeof line, report)) {
        if (strpbrk(line, "ABCDEFGHIJKLMNOPQRSTUVWXYZ|'\"\n") || record_user_length(line))
            abort();
        read_all(line);
    }
    read_all(text);
    json_decref(report);
    free(text);
    return 0;
}
