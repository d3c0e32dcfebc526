#include "spec/suggest.h"

#include "base/sizes.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_WORD = 32 };

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, substitutions and swaps of neighbours. */
static int64_t edit_distance(const char *a, const char *b)
{
    int a_length = (int)strnlen(a, LONGEST_WORD), b_length = (int)strnlen(b, LONGEST_WORD);
    int64_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {0};
    for (int i = 0; i <= a_length; i++)
        for (int j = 0; j <= b_length; j++) {
            int64_t least = i + j;
            if (i && j)
                least = min64(min64(cost[i - 1][j], cost[i][j - 1]) + 1,
                              cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                least = min64(least, cost[i - 2][j - 2] + 1);
            cost[i][j] = least;
        }
    return cost[a_length][b_length];
}

static const char *closest(const char *word, const char *const *names)
{
    const char *best = NULL;
    int64_t length = (int64_t)strlen(word), least = min64(length / 3, 2) + 1;
    for (; *names; names++) {
        int64_t distance = edit_distance(word, *names);
        int64_t shared = min64(length, (int64_t)strlen(*names));
        if (shared >= 3 && !strncasecmp(word, *names, shared))
            distance = min64(distance, 1 + (shared >= 6));
        if (distance < least) {
            least = distance;
            best = *names;
        }
    }
    return best;
}

int name_index(const char *word, const char *const *names)
{
    for (int i = 0; names[i]; i++)
        if (!strcasecmp(word, names[i]))
            return i;
    return -1;
}

struct suggestion suggest(const char *word, const char *const *names)
{
    struct suggestion suggestion = {"expected"};
    const char *best = closest(word, names);
    if (best)
        snprintf(suggestion.text, sizeof suggestion.text, "did you mean '%s'?", best);
    for (int i = 0; !best && names[i]; i++) {
        size_t length = strlen(suggestion.text);
        const char *joint = !i ? " " : names[i + 1] ? ", " : " or ";
        snprintf(suggestion.text + length, sizeof suggestion.text - length, "%s%s", joint,
                 names[i]);
    }
    return suggestion;
}
