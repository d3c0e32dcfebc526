/* One piece of advice for all the runs of a script or an array. */
#ifndef MATFIT_JUDGE_SCRIPT_ADVICE_H
#define MATFIT_JUDGE_SCRIPT_ADVICE_H

#include "judge/totals.h"
#include "text/words.h"

struct script_advice {
    struct sentence text; /* empty when there is none */
    /* Had its runs followed it: hours of a core, a GiB or a GPU, and their price. */
    double freed[RESOURCES], freed_price;
};

struct script_advice script_advice_for(const struct total *script);

#endif
