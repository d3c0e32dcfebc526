#include "run/files/identity.h"

#include "base/paths.h"
#include "base/status.h"
#include "jobs/linear/factors.h"
#include "matrix/ingest/inputs.h"

#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>
#include <yaml.h>

/* The spec's parser has bounded the nesting and the aliases. */
// NOLINTNEXTLINE(misc-no-recursion)
static uint64_t hash_node(yaml_document_t *document, const yaml_node_t *node)
{
    uint64_t hash = node->type;
    if (node->type == YAML_SCALAR_NODE)
        return XXH3_64bits(node->data.scalar.value, node->data.scalar.length);
    if (node->type == YAML_SEQUENCE_NODE) {
        for (const yaml_node_item_t *item = node->data.sequence.items.start;
             item < node->data.sequence.items.top; item++) {
            uint64_t value = hash_node(document, yaml_document_get_node(document, *item));
            hash = XXH3_64bits_withSeed(&value, sizeof value, hash);
        }
        return hash;
    }
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = yaml_document_get_node(document, pair->key);
        if (key->type == YAML_SCALAR_NODE &&
            !strcmp((const char *)key->data.scalar.value, "resources"))
            continue;
        uint64_t both[] = {hash_node(document, key),
                           hash_node(document, yaml_document_get_node(document, pair->value))};
        hash += XXH3_64bits(both, sizeof both); /* a sum: the order of keys means nothing */
    }
    return hash;
}

static int hash_spec(const struct spec *spec, uint64_t *hash)
{
    yaml_parser_t parser;
    yaml_document_t document;
    if (!yaml_parser_initialize(&parser))
        return fail(STATUS_SYSTEM, "%s: no memory to read it", spec->path);
    yaml_parser_set_input_string(&parser, (const unsigned char *)spec->text, strlen(spec->text));
    bool loaded = yaml_parser_load(&parser, &document);
    yaml_parser_delete(&parser);
    if (!loaded)
        return fail(STATUS_SYSTEM, "%s: cannot read it a second time", spec->path);
    *hash = hash_node(&document, yaml_document_get_root_node(&document));
    yaml_document_delete(&document);
    return STATUS_OK;
}

/* New factors always come with a new manifest. */
static int mix_in_factors(const char *output_dir, uint64_t *hash)
{
    char path[PATH_MAX];
    struct stat about = {0};
    TRY(path_join(path, output_dir, FACTORS_FOLDER "/manifest.json"));
    stat(path, &about);
    *hash = XXH3_64bits_withSeed(&about.st_mtim, sizeof about.st_mtim, *hash);
    return STATUS_OK;
}

int identity_read(struct checkpoint_identity *identity, const struct spec *spec)
{
    TRY(hash_spec(spec, &identity->spec));
    TRY(inputs_fingerprint(spec, &identity->inputs));
    return spec->factors ? mix_in_factors(spec->factors, &identity->inputs) : STATUS_OK;
}

/* Leaves out the folders shared with the output, so that a project may move as a whole. */
static void add_path(uint64_t *hash, const char *path, const char *output_dir)
{
    const char *rest = path ? path : "";
    for (size_t at = 0; path && path[at] && path[at] == output_dir[at]; at++)
        rest = path[at] == '/' ? path + at : rest;
    *hash = XXH3_64bits_withSeed(rest, strlen(rest), *hash);
}

int identity_of_spec(const struct spec *spec, uint64_t *hash)
{
    const struct input_spec *each[] = EACH_INPUT(spec);
    TRY(hash_spec(spec, hash));
    for (int i = 0; i < SPEC_INPUTS - !spec->weights.present; i++) {
        add_path(hash, each[i]->path, spec->output.dir);
        for (int part = 1; part < each[i]->path_count; part++)
            add_path(hash, each[i]->paths[part], spec->output.dir);
    }
    add_path(hash, spec->factors, spec->output.dir);
    return STATUS_OK;
}
