#include "matrix/staging/target/label_checks.h"

#include "base/sizes.h"
#include "base/status.h"

#include <ctype.h>
#include <string.h>

int check_mixture(const struct class_table *table, const struct input_spec *spec)
{
    const struct label *word = NULL;
    bool has_number = false;
    for (const struct label *label = table->labels; label < table->labels + table->count; label++)
        if (label->word)
            word = label;
        else
            has_number = true;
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

static bool is_spelling(char letter)
{
    return !strchr(" .'_", letter);
}

/* Whether two words differ only in letter case, spaces and dots. */
static bool look_alike(const char *a, const char *b)
{
    for (bool spelt = false;; a++, b++, spelt = true) {
        while (*a && !is_spelling(*a))
            a++;
        while (*b && !is_spelling(*b))
            b++;
        if (!*a || !*b || tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return spelt && !*a && !*b;
    }
}

/* Single letters are left alone: in a set of glyphs, a and A are two classes. */
void warn_of_twins(struct class_list list, int count, const char *path)
{
    enum { MOST_COMPARED = 1000 };
    for (int i = 0; i < count && count <= MOST_COMPARED && !list.values; i++)
        for (int j = 0; j < i; j++)
            if (list.names[i][1] && look_alike(list.names[j], list.names[i])) {
                job_warning("%s: the labels '%.40s' and '%.40s' look alike, but are two classes",
                            path, list.names[j], list.names[i]);
                return;
            }
}
