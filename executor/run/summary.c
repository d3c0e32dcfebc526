#include "run/summary.h"
#include "matrix/ingest/facts.h"

#include <ctype.h>
#include <string.h>

enum { KEY_WIDTH = 22 };

static void print_field(const char *key, const json_t *value)
{
    if (json_is_array(value) || json_is_object(value) || json_is_null(value))
        return;
    printf("%-*s ", KEY_WIDTH, key);
    if (json_is_integer(value))
        printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        printf("%.6g", json_real_value(value));
    else if (json_is_boolean(value))
        fputs(json_is_true(value) ? "true" : "false", stdout);
    else
        for (const char *text = json_string_value(value); *text; text++)
            putchar(iscntrl((unsigned char)*text) ? '?' : *text);
    putchar('\n');
}

void summary_print(json_t *result, const char *output_dir)
{
    const char *key;
    json_t *value;
    json_object_foreach(json_object_get(result, "read"), key, value)
    {
        printf("read %-*s ", KEY_WIDTH - (int)strlen("read "), key);
        facts_print_line(value);
    }
    json_object_foreach(result, key, value) print_field(key, value);
    const json_t *files = json_object_get(result, "files");
    printf("%-*s %s: ", KEY_WIDTH, "output", output_dir);
    for (size_t i = 0; i < json_array_size(files); i++)
        printf("%s, ", json_string_value(json_array_get(files, i)));
    puts("report.json");
}
