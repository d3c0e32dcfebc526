#ifndef MATFIT_SPEC_SUGGEST_H
#define MATFIT_SPEC_SUGGEST_H

struct suggestion {
    char text[512];
};

/* "did you mean 'precision'?" when one of `names`, which ends with NULL, is close to `word`;
 * otherwise "expected a, b or c". */
struct suggestion suggest(const char *word, const char *const *names);

#endif
