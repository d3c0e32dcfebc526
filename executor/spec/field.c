/* Finding fields, and failing at them. Their values are read in value.c. */
#include "spec/document.h"
#include "spec/suggest.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static yaml_node_t *node_at(struct field field, int index)
{
    return yaml_document_get_node(&field.document->yaml, index);
}

static bool has_type(struct field field, yaml_node_type_t type)
{
    return field.node && node_at(field, field.node)->type == type;
}

static const char *scalar_text(const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : "";
}

static bool is_null(const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           (!node->data.scalar.length || !strcasecmp(scalar_text(node), "null"));
}

bool field_is_tilde(struct field field)
{
    const yaml_node_t *node = node_at(field, field.node);
    return has_type(field, YAML_SCALAR_NODE) &&
           node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && !strcmp(scalar_text(node), "~");
}

static struct field field_of(struct field parent, int node, const char *name)
{
    bool present = node && !is_null(node_at(parent, node));
    return (struct field){parent.document, present ? node : 0, node ? node : parent.place, name};
}

struct field document_field(struct document *document, int node)
{
    return field_of((struct field){.document = document}, node, "");
}

struct field document_root(struct document *document)
{
    return document_field(document, yaml_document_get_root_node(&document->yaml) ? 1 : 0);
}

bool field_is_mapping(struct field field)
{
    return has_type(field, YAML_MAPPING_NODE);
}

bool field_is_list(struct field field)
{
    return has_type(field, YAML_SEQUENCE_NODE);
}

int field_count(struct field field)
{
    const yaml_node_t *node = node_at(field, field.node);
    if (field_is_mapping(field))
        return (int)(node->data.mapping.pairs.top - node->data.mapping.pairs.start);
    if (field_is_list(field))
        return (int)(node->data.sequence.items.top - node->data.sequence.items.start);
    return field_present(field) && !field_is_tilde(field);
}

static yaml_node_pair_t pair_at(struct field mapping, int index)
{
    return node_at(mapping, mapping.node)->data.mapping.pairs.start[index];
}

const char *field_key_at(struct field mapping, int index)
{
    return scalar_text(node_at(mapping, pair_at(mapping, index).key));
}

static const char *child_name(struct field mapping, const char *key)
{
    return document_string(mapping.document, "%s%s%s", mapping.name, *mapping.name ? "." : "", key);
}

struct field field_at(struct field field, int index)
{
    if (field_is_mapping(field))
        return field_of(field, pair_at(field, index).value,
                        child_name(field, field_key_at(field, index)));
    if (field_is_list(field))
        return field_of(field, node_at(field, field.node)->data.sequence.items.start[index],
                        field.name);
    return field;
}

struct field field_get(struct field mapping, const char *key)
{
    for (int i = 0; field_is_mapping(mapping) && i < field_count(mapping); i++)
        if (!strcmp(field_key_at(mapping, i), key))
            return field_at(mapping, i);
    return field_of(mapping, 0, child_name(mapping, key));
}

static bool check_key(struct field mapping, int index, const char *const *keys)
{
    const char *key = field_key_at(mapping, index);
    struct field at = field_of(mapping, pair_at(mapping, index).key, mapping.name);
    for (int i = 0; i < index; i++)
        if (!strcmp(field_key_at(mapping, i), key))
            return field_fail(at, "repeated key '%s' (first on line %zu); keep one of them", key,
                              node_at(mapping, pair_at(mapping, i).key)->start_mark.line + 1);
    for (int i = 0; keys && keys[i]; i++)
        if (!strcmp(keys[i], key))
            return true;
    if (!keys)
        return true;
    if (strchr(key, ':'))
        return field_fail(at, "unknown key '%.80s' (put a space after the ':')", key);
    if (strstr(key, "\u00a0"))
        return field_fail(at, "'%.80s' holds a no-break space; type a plain one", key);
    if (*key && !key[strspn(key, "0123456789")])
        return field_fail(at, "stray '%.80s'; write numbers with a decimal point and no commas",
                          key);
    if (!strcmp(key, "<<"))
        return field_fail(at, "merge keys ('<<') are not supported; write the keys out");
    return field_fail(at, "unknown key '%.80s'%s%s (%s)", key, *mapping.name ? " in " : "",
                      mapping.name, suggest(key, keys).text);
}

bool field_keys(struct field mapping, const char *const *keys)
{
    if (!field_present(mapping) || field_is_tilde(mapping) || field_status(mapping))
        return false;
    if (!field_is_mapping(mapping))
        return field_fail(mapping,
                          "%s must be a mapping, such as '%s: ...', with a space after ':'",
                          *mapping.name ? mapping.name : "the file", keys ? keys[0] : "name");
    for (int i = 0; i < field_count(mapping); i++)
        if (!check_key(mapping, i, keys))
            return false;
    return true;
}

bool field_text(struct field field, const char **text)
{
    if (!field_present(field) || field_is_tilde(field) || field_status(field))
        return false;
    const yaml_node_t *node = node_at(field, field.node);
    if (node->type != YAML_SCALAR_NODE)
        return field_fail(field, "%s must be a single value, not a %s", field.name,
                          field_is_list(field) ? "list" : "mapping");
    if (strlen(scalar_text(node)) != node->data.scalar.length)
        return field_fail(field, "%s holds a zero byte; remove it", field.name);
    *text = scalar_text(node);
    if (node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
        (!strncmp(*text, "\u201c", strlen("\u201c")) ||
         !strncmp(*text, "\u2018", strlen("\u2018"))))
        return field_fail(field, "%s is in curly quotes; type straight ones", field.name);
    return true;
}

const char *field_place(struct field field)
{
    yaml_mark_t mark = field.place ? node_at(field, field.place)->start_mark : (yaml_mark_t){0};
    if (mark.line == EDITED_LINE)
        return field.document->edits[mark.column];
    return document_string(field.document, "%s:%zu:%zu", field.document->path, mark.line + 1,
                           mark.column + 1);
}

bool field_fail(struct field field, const char *format, ...)
{
    if (field_status(field))
        return false;
    char cause[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    field.document->status = fail(STATUS_INPUT, "%s: %s", field_place(field), cause);
    return false;
}

int field_status(struct field field)
{
    return field.document->status;
}
