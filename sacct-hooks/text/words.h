/* Figures for people. Each is "unknown" for NAN. */
#ifndef MATFIT_TEXT_WORDS_H
#define MATFIT_TEXT_WORDS_H

#include "base/status.h"

struct word {
    char text[40];
};

struct word word_text(const char *text);
struct word word_size(double bytes);
/* As sbatch takes it: whole M or G. */
struct word word_option_size(double bytes);
struct word word_time(double seconds);
struct word word_percent(double share);
struct word word_amount(double amount);
/* "1 core", "4 cores". */
struct word word_count(double count, const char *noun);
/* [days-]hours:minutes:seconds, as seff prints it and --time takes it. */
struct word word_clock(double seconds);
struct word word_date(double epoch_seconds);
struct word word_minute(double epoch_seconds);

struct sentence {
    char text[512];
};

/* Appends. */
void say(struct sentence *sentence, const char *format, ...) PRINTF_LIKE(2);

#endif
