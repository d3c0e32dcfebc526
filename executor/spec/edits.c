#include "spec/edits.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct edit {
    struct document *document;
    yaml_mark_t mark; /* of its nodes */
    const char *option;
};

static yaml_node_t *node_at(struct document *document, int index)
{
    return yaml_document_get_node(&document->yaml, index);
}

/* libyaml gives node 0 for text that is not UTF-8, and when memory runs out. */
static int marked(const struct edit *edit, int node)
{
    if (node)
        node_at(edit->document, node)->start_mark = edit->mark;
    else if (!edit->document->status)
        edit->document->status = fail(STATUS_INPUT, "%s: is not UTF-8 text", edit->option);
    return node;
}

static int add_scalar(const struct edit *edit, const char *text, size_t length,
                      yaml_scalar_style_t style)
{
    return marked(edit, yaml_document_add_scalar(&edit->document->yaml, NULL, (yaml_char_t *)text,
                                                 (int)length, style));
}

static int add_mapping(const struct edit *edit)
{
    return marked(edit,
                  yaml_document_add_mapping(&edit->document->yaml, NULL, YAML_FLOW_MAPPING_STYLE));
}

static void add_pair(const struct edit *edit, int mapping, int key, int value)
{
    if (mapping && key && value)
        marked(edit, yaml_document_append_mapping_pair(&edit->document->yaml, mapping, key, value)
                         ? key
                         : 0);
}

/* Appends the nodes of `from`, and returns its root. */
static int graft(const struct edit *edit, yaml_document_t *from)
{
    yaml_document_t *to = &edit->document->yaml;
    int base = (int)(to->nodes.top - to->nodes.start), at = base;
    for (const yaml_node_t *node = from->nodes.start; node < from->nodes.top; node++)
        if (node->type == YAML_SCALAR_NODE)
            add_scalar(edit, (char *)node->data.scalar.value, node->data.scalar.length,
                       node->data.scalar.style);
        else if (node->type == YAML_MAPPING_NODE)
            add_mapping(edit);
        else
            marked(edit, yaml_document_add_sequence(to, NULL, YAML_FLOW_SEQUENCE_STYLE));
    for (const yaml_node_t *node = from->nodes.start;
         node < from->nodes.top && !edit->document->status; node++) {
        at++;
        if (node->type == YAML_MAPPING_NODE)
            for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
                 pair < node->data.mapping.pairs.top; pair++)
                add_pair(edit, at, base + pair->key, base + pair->value);
        else if (node->type == YAML_SEQUENCE_NODE)
            for (const yaml_node_item_t *item = node->data.sequence.items.start;
                 item < node->data.sequence.items.top; item++)
                marked(edit, yaml_document_append_sequence_item(to, at, base + *item) ? at : 0);
    }
    return base + 1;
}

/* Only a list, a mapping or a quoted string is YAML, so that a path needs no second quoting. */
static int add_value(const struct edit *edit, const char *text)
{
    if (!strchr("[{\"'", *text))
        return add_scalar(edit, text, strlen(text), YAML_PLAIN_SCALAR_STYLE);
    struct document *value;
    int status = document_open_text(&value, edit->option, text);
    int node = status ? 0 : graft(edit, &value->yaml);
    edit->document->status = status ? status : edit->document->status;
    document_free(value);
    return node;
}

static yaml_node_pair_t *find_pair(struct document *document, int mapping, const char *key,
                                   size_t length)
{
    const yaml_node_t *node = node_at(document, mapping);
    for (yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *name = node_at(document, pair->key);
        if (name->type == YAML_SCALAR_NODE && name->data.scalar.length == length &&
            !memcmp(name->data.scalar.value, key, length))
            return pair;
    }
    return NULL;
}

/* A mapping to edit in place of `old`. It is a copy, since an alias may share the node. A lone path
 * becomes the entry `lone_key`. */
static int own_mapping(const struct edit *edit, int old, const char *lone_key)
{
    struct document *document = edit->document;
    struct field field = document_field(document, old);
    int mapping = add_mapping(edit);
    if (!mapping || !field_count(field))
        return mapping;
    node_at(document, mapping)->start_mark = node_at(document, old)->start_mark;
    if (field_is_mapping(field)) {
        for (int i = 0; i < field_count(field); i++) {
            yaml_node_pair_t pair = node_at(document, old)->data.mapping.pairs.start[i];
            add_pair(edit, mapping, pair.key, pair.value);
        }
    } else if (lone_key) {
        add_pair(edit, mapping,
                 add_scalar(edit, lone_key, strlen(lone_key), YAML_PLAIN_SCALAR_STYLE), old);
    } else {
        document->status =
            fail(STATUS_INPUT, "%s: a key on the way holds a value, not other keys", edit->option);
    }
    return mapping;
}

/* What the value of the dotted key's first `length` bytes stands for, when it is no mapping. */
static const char *lone_key_of(const char *key, size_t length)
{
    if (length == strlen("output") && !strncmp(key, "output", length))
        return "dir";
    const char *name = key + strlen("inputs.");
    return !strncmp(key, "inputs.", strlen("inputs.")) && name + strcspn(name, ".") == key + length
               ? "path"
               : NULL;
}

static void remove_pair(struct document *document, int mapping, yaml_node_pair_t *pair)
{
    yaml_node_pair_t *last = --node_at(document, mapping)->data.mapping.pairs.top;
    memmove(pair, pair + 1, (last - pair) * sizeof *pair);
}

/* With 0 for `value`, it removes the key. */
static void set_key(const struct edit *edit, const char *key, int value)
{
    struct document *document = edit->document;
    int mapping = 1;
    for (const char *part = key; !document->status;) {
        size_t length = strcspn(part, ".");
        yaml_node_pair_t *pair = find_pair(document, mapping, part, length);
        int child = part[length] ? own_mapping(edit, pair ? pair->value : 0,
                                               lone_key_of(key, part + length - key))
                                 : value;
        if (pair && child)
            pair->value = child;
        else if (pair)
            remove_pair(document, mapping, pair);
        else if (value)
            add_pair(edit, mapping, add_scalar(edit, part, length, YAML_PLAIN_SCALAR_STYLE), child);
        if (!part[length])
            return;
        part += length + 1;
        mapping = child;
    }
}

static struct edit start_edit(struct document *document, const char *option)
{
    document->edits[document->edit_count] = option;
    return (struct edit){document, {.line = EDITED_LINE, .column = document->edit_count++}, option};
}

static int apply_setting(struct document *document, const char *setting)
{
    size_t length = strcspn(setting, "=");
    const char *key = document_string(document, "%.*s", (int)length, setting);
    if (!length || !setting[length])
        return fail(STATUS_INPUT, "--set: '%.80s' is not KEY=VALUE, such as params.reg=0.1",
                    setting);
    struct edit edit = start_edit(document, document_string(document, "--set %.80s", key));
    const char *value = setting + length + 1;
    if (!*value)
        return fail(STATUS_INPUT, "%s: has no value; to remove the key, give null", edit.option);
    set_key(&edit, key, strcmp(value, "null") ? add_value(&edit, value) : 0);
    return document->status;
}

int edits_apply(struct document *document, const struct spec_source *source)
{
    if (!source->setting_count && !source->output)
        return STATUS_OK;
    /* The spec's own checks explain a file that holds no mapping. */
    if (!field_is_mapping(document_root(document)))
        return STATUS_OK;
    for (int i = 0; i < source->setting_count; i++)
        TRY(apply_setting(document, source->settings[i]));
    if (source->output) {
        struct edit edit = start_edit(document, "--output");
        set_key(&edit, "output.dir",
                add_scalar(&edit, source->output, strlen(source->output),
                           YAML_DOUBLE_QUOTED_SCALAR_STYLE));
    }
    return document->status;
}

const char *edits_anchor_path(struct field field, const char *written)
{
    struct document *document = field.document;
    yaml_node_t *node = node_at(document, field.node);
    char here[PATH_MAX], escaped[2 * PATH_MAX], *to = escaped;
    if (node->start_mark.line != EDITED_LINE || *written == '/')
        return written;
    if (!getcwd(here, sizeof here)) {
        field_fail(field, "cannot find the current folder");
        return written;
    }
    if (!strcmp(here, document->folder))
        return written;
    for (const char *from = here; *from; *to++ = *from++)
        if (*from == '%')
            *to++ = '%';
    char *whole;
    int length = asprintf(&whole, "%.*s/%s", (int)(to - escaped), escaped, written);
    if (length < 0) {
        document->status = fail(STATUS_SYSTEM, "out of memory");
        return written;
    }
    free(node->data.scalar.value);
    node->data.scalar.value = (yaml_char_t *)whole;
    node->data.scalar.length = length;
    return whole;
}

/* yaml_emitter_dump would free the nodes, which the spec's strings point into. A valid spec is
 * only a few levels deep. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool emit_node(yaml_emitter_t *to, struct document *document, int index)
{
    const yaml_node_t *node = node_at(document, index);
    yaml_event_t event;
    if (node->type == YAML_SCALAR_NODE)
        return yaml_scalar_event_initialize(&event, NULL, NULL, node->data.scalar.value,
                                            (int)node->data.scalar.length, true, true,
                                            node->data.scalar.style) &&
               yaml_emitter_emit(to, &event);
    if (node->type == YAML_SEQUENCE_NODE) {
        yaml_sequence_start_event_initialize(&event, NULL, NULL, true, YAML_BLOCK_SEQUENCE_STYLE);
        bool done = yaml_emitter_emit(to, &event);
        for (const yaml_node_item_t *item = node->data.sequence.items.start;
             done && item < node->data.sequence.items.top; item++)
            done = emit_node(to, document, *item);
        return done && yaml_sequence_end_event_initialize(&event) && yaml_emitter_emit(to, &event);
    }
    yaml_mapping_start_event_initialize(&event, NULL, NULL, true, YAML_BLOCK_MAPPING_STYLE);
    bool done = yaml_emitter_emit(to, &event);
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         done && pair < node->data.mapping.pairs.top; pair++)
        done = emit_node(to, document, pair->key) && emit_node(to, document, pair->value);
    return done && yaml_mapping_end_event_initialize(&event) && yaml_emitter_emit(to, &event);
}

int edits_rewrite_text(struct document *document)
{
    if (!document->edit_count)
        return STATUS_OK;
    char *text = document_keep(document, DOCUMENT_MAX_BYTES + 1);
    size_t length = 0;
    yaml_emitter_t emitter;
    yaml_event_t event;
    if (!yaml_emitter_initialize(&emitter))
        return fail(STATUS_SYSTEM, "out of memory");
    yaml_emitter_set_output_string(&emitter, (unsigned char *)text, DOCUMENT_MAX_BYTES, &length);
    yaml_emitter_set_unicode(&emitter, true);
    bool done = yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING) &&
                yaml_emitter_emit(&emitter, &event) &&
                yaml_document_start_event_initialize(&event, NULL, NULL, NULL, true) &&
                yaml_emitter_emit(&emitter, &event) && emit_node(&emitter, document, 1) &&
                yaml_document_end_event_initialize(&event, true) &&
                yaml_emitter_emit(&emitter, &event);
    yaml_emitter_delete(&emitter);
    if (!done)
        return fail(STATUS_INPUT, "%s: with --set and --output it is over 64K, or not UTF-8",
                    document->path);
    text[length] = '\0';
    document->text = text;
    return STATUS_OK;
}
