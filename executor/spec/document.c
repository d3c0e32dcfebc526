#include "spec/document.h"

#include <libgen.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* glibc's obstack macros align a pointer as an offset from NULL, which UBSan reports. */
#define ALIGNS_OBSTACK __attribute__((no_sanitize("pointer-overflow")))

static void run_out(void)
{
    fputs("matfit: out of memory\n", stderr);
    exit(STATUS_SYSTEM);
}

ALIGNS_OBSTACK void *document_keep(struct document *document, size_t bytes)
{
    return obstack_alloc(&document->kept, bytes);
}

ALIGNS_OBSTACK const char *document_string(struct document *document, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    obstack_vprintf(&document->kept, format, arguments);
    va_end(arguments);
    obstack_1grow(&document->kept, '\0');
    return obstack_finish(&document->kept);
}

static int read_text(struct document *document)
{
    const char *path = document->path;
    FILE *file = fopen(path, "re");
    if (!file)
        return fail_errno(STATUS_INPUT, "%s: cannot open", path);
    char text[DOCUMENT_MAX_BYTES + 2];
    size_t length = fread(text, 1, sizeof text - 1, file);
    int status = ferror(file) ? fail_errno(STATUS_INPUT, "%s: cannot read", path) : STATUS_OK;
    fclose(file);
    TRY(status);
    text[length] = '\0';
    if (strlen(text) != length)
        return fail(STATUS_INPUT, "%s: is not UTF-8 text; if it is UTF-16, save it as UTF-8", path);
    document->text = document_string(document, "%s", text);
    return STATUS_OK;
}

static int find_folder(struct document *document)
{
    char copy[PATH_MAX], folder[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", document->path);
    const char *written = dirname(copy);
    /* A spec that travelled with its job may name a folder that this node does not have. */
    if (!realpath(written, folder)) {
        if (written[0] != '/')
            return fail_errno(STATUS_INPUT, "%s: cannot find its folder", document->path);
        snprintf(folder, sizeof folder, "%s", written);
    }
    document->folder = document_string(document, "%s", folder);
    return STATUS_OK;
}

static int fail_at(const struct document *document, yaml_mark_t mark, const char *cause,
                   const char *advice)
{
    return fail(STATUS_INPUT, "%s:%zu:%zu: %s%s", document->path, mark.line + 1, mark.column + 1,
                cause, advice);
}

static const char *syntax_advice(const char *text, const char *problem, char found)
{
    if (strstr(text, "\u00a0"))
        return "; replace the file's no-break spaces with plain ones";
    if (found == '`' && strstr(text, "```"))
        return "; remove the lines of backticks";
    if (found == '\t' || strstr(problem, "tab"))
        return "; indent with spaces, not tabs";
    if (found == '%' || found == '@' || found == '`' || strstr(problem, "undefined alias"))
        return "; put this value in quotes";
    if (strstr(problem, "escape") || strstr(problem, "hexdecimal"))
        return "; put a value with backslashes in single quotes";
    if (strstr(problem, "mapping values"))
        return "; check the indentation and the space after each ':', and quote text with ': '";
    return "; check the indentation, brackets and quotes here and just above";
}

static yaml_mark_t mark_of_offset(const char *text, size_t offset)
{
    yaml_mark_t mark = {0};
    for (size_t i = 0; i < offset && text[i]; i++) {
        mark.column = text[i] == '\n' ? 0 : mark.column + 1;
        mark.line += text[i] == '\n';
    }
    return mark;
}

static int fail_syntax(const struct document *document, const yaml_parser_t *parser)
{
    const char *problem = parser->problem ? parser->problem : "out of memory";
    if (parser->error == YAML_READER_ERROR)
        return fail_at(document, mark_of_offset(document->text, parser->problem_offset), problem,
                       "; save the file as UTF-8 text");
    char found = parser->error == YAML_SCANNER_ERROR ? (char)*parser->buffer.pointer : '\0';
    return fail_at(document, parser->problem_mark, problem,
                   syntax_advice(document->text, problem, found));
}

/* libyaml's loader has no limits of its own, so the events are checked first. */
static int check_limits(struct document *document, yaml_parser_t *parser)
{
    int depth = 0, aliases = 0, documents = 0;
    for (;;) {
        yaml_event_t event;
        if (!yaml_parser_parse(parser, &event))
            return fail_syntax(document, parser);
        yaml_event_type_t type = event.type;
        yaml_mark_t mark = event.start_mark;
        bool is_empty = type == YAML_SCALAR_EVENT && !event.data.scalar.length;
        yaml_event_delete(&event);
        bool opens = type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT;
        depth += opens - (type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT);
        aliases += type == YAML_ALIAS_EVENT;
        documents += type == YAML_DOCUMENT_START_EVENT;
        if (depth > DOCUMENT_MAX_DEPTH)
            return fail_at(document, mark, "nested more than 8 levels deep", "");
        if (aliases > DOCUMENT_MAX_ALIASES)
            return fail_at(document, mark, "more than 64 aliases", "");
        if (documents > 1 && (opens || (type == YAML_SCALAR_EVENT && !is_empty)))
            return fail_at(document, mark, "a second YAML document", "; keep one to a file");
        if (type == YAML_STREAM_END_EVENT)
            return STATUS_OK;
    }
}

static int load(struct document *document, yaml_parser_t *parser)
{
    return yaml_parser_load(parser, &document->yaml) ? STATUS_OK : fail_syntax(document, parser);
}

static int parse_with(struct document *document, int (*pass)(struct document *, yaml_parser_t *))
{
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return fail(STATUS_SYSTEM, "out of memory");
    yaml_parser_set_input_string(&parser, (const unsigned char *)document->text,
                                 strlen(document->text));
    int status = pass(document, &parser);
    yaml_parser_delete(&parser);
    return status;
}

int document_open_text(struct document **opened, const char *path, const char *text)
{
    struct document *document = *opened = calloc(1, sizeof *document);
    if (!document)
        return fail(STATUS_SYSTEM, "out of memory");
    obstack_alloc_failed_handler = run_out;
    obstack_specify_allocation(&document->kept, 0, 0, malloc, free);
    document->path = document_string(document, "%s", path);
    if (text)
        document->text = document_string(document, "%s", text);
    else
        TRY(read_text(document));
    if (strlen(document->text) > DOCUMENT_MAX_BYTES)
        return fail(STATUS_INPUT, "%s: is larger than the limit of 64K; is it a YAML file?", path);
    TRY(parse_with(document, check_limits));
    return parse_with(document, load);
}

int document_open(struct document **opened, const char *path, const char *text)
{
    TRY(document_open_text(opened, path, text));
    return find_folder(*opened);
}

void document_free(struct document *document)
{
    if (!document)
        return;
    yaml_document_delete(&document->yaml);
    json_decref(document->model);
    obstack_free(&document->kept, NULL);
    free(document);
}
