/* The review for programs, on standard output. */
#ifndef MATFIT_SEFF_EXPORT_H
#define MATFIT_SEFF_EXPORT_H

#include "accounting/review.h"
#include "judge/totals.h"

void write_json(const struct review *review, const struct review_totals *totals);
void write_csv(const struct review *review);

#endif
