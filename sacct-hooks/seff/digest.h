/* A review for each user, of that user's jobs alone. */
#ifndef MATFIT_SEFF_DIGEST_H
#define MATFIT_SEFF_DIGEST_H

#include "accounting/review.h"

/* `write` puts a review on standard output, which is FOLDER/USER.SUFFIX each time. */
int digests_write(const struct review *review, const char *folder, const char *suffix,
                  int (*write)(const void *context, struct review *review), const void *context);

#endif
