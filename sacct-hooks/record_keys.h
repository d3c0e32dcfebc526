/* The record's keys, shared by its writer and its reader. */
#ifndef MATFIT_HOOKS_RECORD_KEYS_H
#define MATFIT_HOOKS_RECORD_KEYS_H

#include "record.h"

#define RECORD_MARK "matfit="
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_-.,/"

enum record_kind {
    KIND_NUMBER,
    KIND_PERCENT,
    KIND_GIGA,
    KIND_SIZE,
    KIND_AMOUNT, /* a size, left out when zero */
    KIND_WORD,   /* this and those below are strings */
    KIND_PATH,
    KIND_ADVICE,
    KIND_GPUS,
    KIND_NODES,
};

struct record_key {
    const char *name;
    enum record_kind kind;
    size_t offset;      /* in struct record */
    const char *source; /* in report.json; for a number, the first of "a|b" that it has */
};

/* A record is known by its first keys, and is of no use without the essential ones. */
enum { LEADING_KEYS = 2, ESSENTIAL_KEYS = 5 };
extern const struct record_key RECORD_KEYS[];
extern const size_t RECORD_KEY_COUNT;

/* What a plain number is multiplied by when it is written. */
static inline double record_scale(enum record_kind kind)
{
    return kind == KIND_PERCENT ? 100 : kind == KIND_GIGA ? 1e-9 : 1;
}

#endif
