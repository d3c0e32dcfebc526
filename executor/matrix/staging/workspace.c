#include "matrix/staging/workspace.h"

#include "matrix/source.h"
#include "matrix/staging/class_table.h"

enum { SCRATCH_FILES_OPEN = 12 };

static uint64_t with_checksums(uint64_t bytes)
{
    return bytes_add(bytes, bytes / 1024);
}

void workspace_take(struct ingest_workspace *workspace, const struct workspace_needs *needs,
                    int threads, struct arena *arena)
{
    workspace->arena = arena;
    workspace->needs = *needs;
    workspace->cores = threads;
    workspace->threads = 1;
    if (needs->window_bytes || needs->labels) {
        uint64_t wanted = round_up(needs->window_bytes + 4 * FILE_ALIGN, FILE_ALIGN);
        workspace->window_bytes = min64(max64(wanted, SOURCE_BUFFER_BYTES), MAX_WINDOW_BYTES);
        workspace->windows =
            arena_take(arena, IN_HOST, "input windows", 2 * workspace->window_bytes);
        workspace->writes_behind = workspace->window_bytes == MAX_WINDOW_BYTES;
        workspace->spool_buffers = arena_take(arena, IN_HOST, "write buffers",
                                              SPOOLS * SPOOL_BYTES << workspace->writes_behind);
    }
    if (needs->window_bytes) {
        int64_t useful = min64(1 + needs->window_bytes / (2 * MIB), MAX_PARSERS);
        workspace->threads = (int)max64(1, min64(threads, useful));
        workspace->parsed =
            arena_take(arena, IN_HOST, "parsed values", workspace->threads * PARSED_BYTES);
        workspace->coded = arena_take(arena, IN_HOST, "compressed input", CODED_BYTES);
    }
    uint64_t bytes = needs->gram_capacity ? round_up(gram_bytes(needs->gram_capacity), 64) : 0;
    if (bytes) {
        workspace->grams[0] = arena_keep(arena, IN_HOST, "Gram matrix", bytes);
        char *others = arena_take(arena, IN_HOST, "its parts", (workspace->threads - 1) * bytes);
        for (int thread = 1; others && thread < workspace->threads; thread++)
            workspace->grams[thread] = (struct gram *)(others + (thread - 1) * bytes);
    }
    if (needs->labels)
        workspace->classes = arena_take(arena, IN_HOST, "label table", sizeof *workspace->classes);
    if (needs->levels)
        workspace->levels = arena_take(arena, IN_HOST, "level table", sizeof *workspace->levels);
    if (needs->kept_scratch)
        arena_note(arena, IN_HOST, "scratch checksums", SCRATCH_FILES_OPEN * DATA_FILE_MEMORY,
                   true);
    arena_note(arena, IN_HOST, "input decoder", needs->library_bytes, false);
    arena_note(arena, IN_SCRATCH, "ingested inputs", with_checksums(needs->kept_scratch), true);
    arena_note(arena, IN_SCRATCH, "unsorted entries", with_checksums(needs->passing_scratch),
               false);
}

int workspace_spool(struct ingest_workspace *workspace, enum spool_name name,
                    struct spool **started)
{
    struct spool *spool = *started = &workspace->spools[name];
    data_file_close(&spool->data);
    *spool = (struct spool){.buffer = workspace->spool_buffers + name * SPOOL_BYTES,
                            .capacity = SPOOL_BYTES};
    if (workspace->writes_behind)
        spool->spare = spool->buffer + SPOOLS * SPOOL_BYTES;
    if (workspace_writes(workspace))
        TRY(data_file_create(&spool->data, workspace->scratch_dir));
    spool->data.is_hollow = workspace->grams[0] && name != SPOOL_STARTS;
    return STATUS_OK;
}

void workspace_close_spools(struct ingest_workspace *workspace)
{
    for (int name = 0; name < SPOOLS; name++)
        data_file_close(&workspace->spools[name].data);
}
