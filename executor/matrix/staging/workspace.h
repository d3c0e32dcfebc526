/* The buffers of the ingest phase. Their sizes have small bounds, whatever the input. */
#ifndef MATFIT_MATRIX_STAGING_WORKSPACE_H
#define MATFIT_MATRIX_STAGING_WORKSPACE_H

#include "base/arena.h"
#include "base/sizes.h"
#include "matrix/gram.h"
#include "matrix/offsets.h"
#include "matrix/staging/files/byte_stream.h"
#include "matrix/staging/files/spool.h"

#define MAX_LINE_BYTES (8 * MIB)
#define MAX_WINDOW_BYTES (MAX_LINE_BYTES + 4 * FILE_ALIGN)
#define PARSED_BYTES MIB
#define SPOOL_BYTES (512 * KIB)
/* A survey reads this much of an input; of a larger one it takes a sample. */
#define SURVEY_BYTES (32 * MIB)

/* One reader and one writer keep no more than this many parsers busy. */
enum { MAX_PARSERS = 16 };

enum spool_name { SPOOL_VALUES, SPOOL_COLUMNS, SPOOL_STARTS, SPOOL_TARGET, SPOOL_UNSORTED, SPOOLS };

struct workspace_needs {
    uint64_t window_bytes; /* of text or entries to be worked on; 0 when all is read in place */
    uint64_t library_bytes;
    uint64_t kept_scratch, passing_scratch;
    bool labels, levels;
    uint64_t row_bytes;    /* what a library takes to read all columns at once; 0 for text */
    int32_t gram_capacity; /* to sum the rows, and not keep them */
};

struct ingest_workspace {
    bool surveying;          /* learn shapes, and write nothing */
    bool discarding;         /* read all of it, and write nothing */
    const char *scratch_dir; /* NULL for memory */
    struct arena *arena;
    int cores, threads; /* of the job, and those that parse */
    /* Two windows of text. Between parses they are room for sorting, and for reading sources. */
    char *windows;
    uint64_t window_bytes; /* each; at least SOURCE_BUFFER_BYTES */
    char *parsed;          /* PARSED_BYTES for each thread */
    char *coded;           /* compressed bytes */
    char *spool_buffers;
    struct spool spools[SPOOLS];
    bool writes_behind; /* each spool has two buffers */
    struct class_table *classes, *levels;
    struct offsets *offsets; /* as in struct inputs */
    struct workspace_needs needs;
    /* When the rows are summed: one for each thread that parses. The first is kept. */
    struct gram *grams[MAX_PARSERS];
};

void workspace_take(struct ingest_workspace *workspace, const struct workspace_needs *needs,
                    int threads, struct arena *arena);

static inline bool workspace_writes(const struct ingest_workspace *workspace)
{
    return !workspace->surveying && !workspace->discarding;
}

/* Starts that spool anew. Unless the workspace writes, it only counts. */
int workspace_spool(struct ingest_workspace *workspace, enum spool_name name, struct spool **spool);

/* Removes the files that no source has taken over. */
void workspace_close_spools(struct ingest_workspace *workspace);

#endif
