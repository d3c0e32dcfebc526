#include "plan/slurm/constraint.h"

#include "base/slurm_text.h"

#include <stdio.h>
#include <string.h>

enum { MAX_DEPTH = 16 };

/* Slurm gives & no precedence over |: it goes from left to right. */
static bool evaluate(const char **at, const char *features, int depth)
{
    bool met = true, either = false;
    while (**at && !strchr(")]", **at)) {
        bool term;
        if (strchr("([", **at) && depth < MAX_DEPTH) {
            ++*at;
            term = evaluate(at, features, depth + 1);
            *at += **at != '\0';
        } else {
            char name[256];
            snprintf(name, sizeof name, "%.*s", (int)strcspn(*at, "&,|)]*"), *at);
            term = list_has(features, name);
        }
        met = either ? met || term : met && term;
        size_t length = strcspn(*at, "&,|)]");
        /* In "[a*2&b*1]" each node needs only one of the features. */
        either = (*at)[length] == '|' || memchr(*at, '*', length);
        *at += length;
        *at += **at && strchr("&,|", **at);
    }
    return met;
}

bool constraint_met(const char *constraint, const char *features)
{
    return !constraint || evaluate(&constraint, features, 0);
}
