#include "matrix/staging/class_table.h"

#include "base/random.h"
#include "base/sizes.h"
#include "matrix/number.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

void class_table_clear(struct class_table *table)
{
    if (table->count)
        memset(table->slots, 0, sizeof table->slots);
    table->count = table->word_bytes = 0;
}

static bool same_label(const struct label *a, const struct label *b)
{
    if (a->group != b->group)
        return false;
    if (!a->word || !b->word)
        return a->word == b->word && a->value == b->value;
    return a->length == b->length && !memcmp(a->word, b->word, a->length);
}

/* Leaves in `slot` the label's, or the empty one that it would take. */
static int32_t search(const struct class_table *table, const struct label *label, uint64_t *slot)
{
    double value = label->value + 0.0; /* -0 becomes 0 */
    uint64_t hash;
    memcpy(&hash, &value, sizeof hash);
    hash = label->word ? XXH3_64bits_withSeed(label->word, label->length, label->group)
                       : random_bits(hash, label->group);
    for (;; hash++) {
        *slot = hash % COUNT_OF(table->slots);
        int32_t number = __atomic_load_n(&table->slots[*slot], __ATOMIC_ACQUIRE) - 1;
        if (number < 0 || same_label(&table->labels[number], label))
            return number;
    }
}

int32_t class_table_find(const struct class_table *table, const struct label *label)
{
    return search(table, label, &(uint64_t){0});
}

int32_t class_table_add(struct class_table *table, struct label label)
{
    uint64_t slot;
    int32_t number = search(table, &label, &slot);
    if (number >= 0)
        return number;
    if (table->count == MAX_CLASSES || label.length > CLASS_WORD_BYTES - table->word_bytes)
        return -1;
    if (label.word)
        label.word = memcpy(table->words + table->word_bytes, label.word, label.length);
    label.value += 0.0;
    table->word_bytes += label.length;
    table->labels[table->count] = label;
    __atomic_store_n(&table->slots[slot], table->count + 1, __ATOMIC_RELEASE);
    return table->count++;
}

json_t *label_json(const struct label *label)
{
    json_t *value =
        label->word ? json_stringn(label->word, label->length) : json_real(label->value);
    return value ? value : json_null();
}

json_t *class_table_words(const struct class_table *table)
{
    json_t *words = json_array();
    for (int32_t i = 0; i < table->count; i++)
        json_array_append_new(words, label_json(&table->labels[i]));
    return words;
}

uint64_t class_list_bytes(int64_t classes, int64_t word_bytes)
{
    return classes * (sizeof(char *) + sizeof(double) + sizeof(int32_t) + NUMBER_MAX_CHARS + 1) +
           word_bytes;
}

/* Returns where the name ends. */
static char *write_name(char *at, const struct label *label, bool among_words)
{
    static const char *const truths[][2] = {
        {"false", "true"}, {"False", "True"}, {"FALSE", "TRUE"}};
    if (label->truth && among_words)
        return stpcpy(at, truths[label->truth - 1][label->value != 0]);
    if (label->word)
        return mempcpy(at, label->word, label->length);
    return number_format(at, label->value);
}

static int compare_classes(const void *left, const void *right, void *context)
{
    const struct class_table *table = context;
    const struct label *a = &table->labels[*(const int32_t *)left];
    const struct label *b = &table->labels[*(const int32_t *)right];
    return table->word_bytes ? strcmp(a->word, b->word)
                             : (a->value > b->value) - (a->value < b->value);
}

struct class_list class_table_sort(struct class_table *table, void *memory)
{
    struct class_list list = {.names = memory};
    list.values = (double *)(list.names + table->count);
    list.ranks = (int32_t *)(list.values + table->count);
    char *text = (char *)(list.ranks + table->count);
    int32_t *order = table->slots;
    for (int32_t i = 0; i < table->count; i++) {
        char *end = write_name(text, &table->labels[i], table->word_bytes);
        *end = '\0';
        table->labels[i].word = text;
        text = end + 1;
        order[i] = i;
    }
    qsort_r(order, table->count, sizeof *order, compare_classes, table);
    for (int32_t rank = 0; rank < table->count; rank++) {
        list.names[rank] = table->labels[order[rank]].word;
        list.values[rank] = table->labels[order[rank]].value;
        list.ranks[order[rank]] = rank;
    }
    if (table->word_bytes)
        list.values = NULL;
    return list;
}
