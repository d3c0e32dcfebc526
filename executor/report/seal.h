/* A report's checksum of its own text, which shows that nobody has edited it. */
#ifndef MATFIT_REPORT_SEAL_H
#define MATFIT_REPORT_SEAL_H

#include <stdbool.h>

#define SEAL_KEY "checksum"
#define SEAL_BLANK "0000000000000000"

/* Fills in the blank, which is the report's last value. */
void seal_text(char *text);

/* Whether matfit wrote the file, and it is unchanged as far as its version can show. */
bool seal_is_intact(const char *path);

#endif
