/* A small YAML file, loaded within stated limits. spec/field.h reads it. */
#ifndef MATFIT_SPEC_DOCUMENT_H
#define MATFIT_SPEC_DOCUMENT_H

#include "spec/field.h"
#include "spec/spec.h"

#include <obstack.h>
#include <yaml.h>

enum { DOCUMENT_MAX_BYTES = 64 << 10, DOCUMENT_MAX_DEPTH = 8, DOCUMENT_MAX_ALIASES = 64 };

struct document {
    yaml_document_t yaml;
    int status;
    const char *path, *folder, *text;
    struct spec_substitutions substitutions;
    struct obstack kept;
    bool is_for_plan;
    const char *edits[MAX_SETTINGS + 1]; /* for messages: "--set params.reg" */
    int edit_count;
    json_t *model; /* a model.json that the spec points into */
};

/* The line of a node that an edit made. Its column is the edit's number. */
#define EDITED_LINE SIZE_MAX

/* With NULL for `text` it reads `path`. Free the document whether or not that worked. */
int document_open(struct document **document, const char *path, const char *text);
/* The same, without a folder for its paths. */
int document_open_text(struct document **document, const char *path, const char *text);
void document_free(struct document *document);

struct field document_root(struct document *document);
struct field document_field(struct document *document, int node);

/* Memory that lasts as long as the document. If there is none, the program ends with status 1. */
void *document_keep(struct document *document, size_t bytes);

/* A formatted string that lasts as long as the document. */
const char *document_string(struct document *document, const char *format, ...) PRINTF_LIKE(2);

/* As field_path, for a path that is not in the document. */
const char *document_path(struct field field, const char *written);

#endif
