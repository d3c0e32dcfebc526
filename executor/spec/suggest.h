/* Looking a word up in a list of names that ends with NULL. */
#ifndef MATFIT_SPEC_SUGGEST_H
#define MATFIT_SPEC_SUGGEST_H

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* In any letter case; -1 when it is not there. */
int name_index(const char *word, const char *const *names);

struct suggestion {
    char text[512];
};

/* "did you mean 'precision'?" when one of `names` is close to `word`;
 * otherwise "expected a, b or c". */
struct suggestion suggest(const char *word, const char *const *names);

#endif
