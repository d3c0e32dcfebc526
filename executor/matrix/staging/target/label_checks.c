#include "matrix/staging/target/label_checks.h"

#include "base/random.h"
#include "base/sizes.h"
#include "base/status.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <string.h>

/* The C library's. Where GNU libiconv is installed, <iconv.h> is that one's, which keeps accents.
 */
typedef void *iconv_t;
iconv_t iconv_open(const char *to, const char *from);
size_t iconv(iconv_t conversion, char **from, size_t *from_left, char **to, size_t *to_left);
int iconv_close(iconv_t conversion);

int check_mixture(const struct class_table *table, const struct input_spec *spec)
{
    const struct label *word = NULL;
    bool has_number = false;
    for (const struct label *label = table->labels; label < table->labels + table->count; label++)
        if (label->word)
            word = label;
        else
            has_number |= !label->truth;
    if (word && has_number && spec->guess_target)
        return fail(STATUS_INPUT,
                    "%s: a column has both numbers and words, such as '%.*s'; if it "
                    "holds labels, set target",
                    spec->path, (int)min64(word->length, 40), word->word);
    if (word && has_number)
        job_warning(
            "%s: some labels are numbers and some are words, such as '%.*s'; each is a class",
            spec->path, (int)min64(word->length, 40), word->word);
    return STATUS_OK;
}

/* Without letter case, blanks, dots, quotes, accents, or characters that do not show. A lone letter
 * keeps its case: in a set of glyphs, a and A are two classes. */
static uint64_t hash_of_looks(const char *name, iconv_t to_ascii)
{
    uint64_t hash = 0;
    for (const char *at = name; *at;) {
        size_t length = 1;
        while ((at[length] & 0xc0) == 0x80 && length < 4)
            length++;
        char plain[16] = "", *to = plain, *from = (char *)at;
        if (iconv(to_ascii, &from, &(size_t){length}, &to, &(size_t){sizeof plain - 1}) ==
                (size_t)-1 ||
            *plain == '?')
            *(char *)mempcpy(plain, at, length) = '\0';
        for (const char *letter = plain; *letter; letter++)
            if (!strchr(" \t\r.'\"_", *letter))
                hash = random_bits(hash, name[1] ? tolower((unsigned char)*letter) : *letter);
        at += length;
    }
    return hash;
}

void find_twin_words(struct class_table *table, const char *const *names, int count, int pair[2])
{
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", 0), before = uselocale(utf8);
    iconv_t to_ascii = iconv_open("ASCII//TRANSLIT", "UTF-8");
    class_table_clear(table);
    for (int i = 0; i < count && pair[0] == pair[1]; i++) {
        uint64_t hash = hash_of_looks(names[i], to_ascii);
        pair[0] = class_table_add(table, (struct label){.value = hash ? (double)(hash >> 11) : -i});
        pair[1] = i;
    }
    iconv_close(to_ascii);
    uselocale(before);
    if (utf8)
        freelocale(utf8);
}

int check_twins(struct class_table *table, struct class_list list, const struct input_spec *spec)
{
    int count = table->count, pair[2] = {0, 0};
    if (spec->classes == count)
        return STATUS_OK;
    if (!list.values)
        find_twin_words(table, list.names, count, pair);
    /* As 0.3 and 0.30000001192, from a float32. */
    for (int i = 1; list.values && i < count; i++) {
        double low = list.values[i - 1], high = list.values[i];
        if (high - low < fmin(1e-6 * fabs(high), 0.5))
            pair[0] = i - 1, pair[1] = i;
    }
    if (pair[0] == pair[1])
        return STATUS_OK;
    if (!spec->describing)
        return fail(
            STATUS_INPUT,
            "%s: the labels '%.40s' and '%.40s' look alike; spell them the same, or if they "
            "are two of the %d classes set %s.classes: %d",
            spec->path, list.names[pair[0]], list.names[pair[1]], count, spec->key, count);
    job_warning("%s: the labels '%.40s' and '%.40s' look alike, but are two classes", spec->path,
                list.names[pair[0]], list.names[pair[1]]);
    return STATUS_OK;
}
