#include "matrix/staging/sparse/entry_sort.h"

/* Whole pages, and whole entries of either size. */
#define BLOCK_BYTES (48 * KIB)
enum { MAX_RUNS = 2 * MAX_WINDOW_BYTES / BLOCK_BYTES, DIGIT_BITS = 11 };

struct sorting {
    struct data_file *file;
    uint64_t bytes, run_bytes;
    size_t size;
    char *room;
    uint64_t half_room;
};

struct run {
    uint64_t next, end; /* in the file */
    char *buffer, *at, *held_end;
};

static uint64_t key_at(const char *entry)
{
    uint64_t key;
    memcpy(&key, entry, sizeof key);
    return key;
}

/* Least significant digit first, passing over the bits that all keys share. A matrix saved by
 * columns has them in order already. Returns the buffer that holds the result. */
static char *radix_sort(char *from, char *to, uint64_t bytes, size_t size)
{
    uint64_t varying = 0, mask = (1 << DIGIT_BITS) - 1;
    bool columns_ascend = true;
    for (uint64_t at = size; at < bytes; at += size) {
        uint64_t key = key_at(from + at), before = key_at(from + at - size);
        varying |= key ^ before;
        columns_ascend &= (uint32_t)key >= (uint32_t)before;
    }
    for (varying &= columns_ascend ? ~(uint64_t)UINT32_MAX : UINT64_MAX; varying;) {
        int shift = __builtin_ctzll(varying);
        varying &= ~(mask << shift);
        uint32_t places[(1 << DIGIT_BITS) + 1] = {0};
        for (uint64_t at = 0; at < bytes; at += size)
            places[(key_at(from + at) >> shift & mask) + 1] += size;
        for (uint64_t digit = 0; digit < mask; digit++)
            places[digit + 1] += places[digit];
        for (uint64_t at = 0; at < bytes; at += size) {
            uint32_t *place = &places[key_at(from + at) >> shift & mask];
            entry_copy(to + *place, from + at, size);
            *place += size;
        }
        char *sorted = to;
        to = from;
        from = sorted;
    }
    return from;
}

static int sort_runs(const struct sorting *sorting)
{
    for (uint64_t start = 0; start < sorting->bytes; start += sorting->run_bytes) {
        uint64_t bytes = min64(sorting->run_bytes, sorting->bytes - start);
        uint64_t padded = round_up(bytes, FILE_ALIGN);
        char *unsorted;
        TRY(data_file_read(sorting->file, start, padded, sorting->room, &unsorted));
        char *sorted =
            radix_sort(unsorted, sorting->room + sorting->half_room, bytes, sorting->size);
        TRY(data_file_write(sorting->file, sorted, padded, start));
    }
    return STATUS_OK;
}

static int refill(const struct sorting *sorting, struct run *run, uint64_t capacity)
{
    uint64_t bytes = min64(capacity, run->end - run->next);
    run->held_end = run->buffer + bytes;
    run->next += bytes;
    return data_file_read(sorting->file, run->next - bytes, bytes, run->buffer, &run->at);
}

/* A run's next key. Of equal keys, that of the earlier run comes first. */
struct contender {
    uint64_t key;
    int run;
};

static bool precedes(struct contender a, struct contender b)
{
    return a.key < b.key || (a.key == b.key && a.run < b.run);
}

static void sift_down(struct contender *heap, int count, int at)
{
    struct contender moved = heap[at];
    for (int child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && precedes(heap[child + 1], heap[child]);
        if (!precedes(heap[child], moved))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

/* Merges the runs from byte `start` to `end`. */
static int merge(const struct sorting *sorting, uint64_t start, uint64_t end,
                 struct entry_sink sink)
{
    struct run runs[MAX_RUNS];
    struct contender heap[MAX_RUNS];
    int count = (int)divide_up(end - start, sorting->run_bytes);
    uint64_t capacity = 2 * sorting->half_room / BLOCK_BYTES / count * BLOCK_BYTES;
    for (int i = 0; i < count; i++, start += sorting->run_bytes) {
        runs[i] = (struct run){start, min64(start + sorting->run_bytes, end),
                               .buffer = sorting->room + i * capacity};
        TRY(refill(sorting, &runs[i], capacity));
        heap[i] = (struct contender){key_at(runs[i].at), i};
    }
    for (int i = count / 2 - 1; i >= 0; i--)
        sift_down(heap, count, i);
    while (count > 0) {
        struct run *run = &runs[heap[0].run];
        struct entry entry = {0};
        entry_copy(&entry, run->at, sorting->size);
        TRY(sink.take(sink.context, &entry));
        run->at += sorting->size;
        if (run->at == run->held_end && run->next < run->end)
            TRY(refill(sorting, run, capacity));
        if (run->at == run->held_end)
            heap[0] = heap[--count];
        else
            heap[0].key = key_at(run->at);
        sift_down(heap, count, 0);
    }
    return STATUS_OK;
}

struct longer_runs {
    struct spool *spool;
    size_t size;
};

static int append(void *context, const struct entry *entry)
{
    struct longer_runs *longer = context;
    return spool_put(longer->spool, entry, longer->size);
}

/* Replaces the file by one of fewer, longer runs. */
static int merge_pass(struct sorting *sorting, struct ingest_workspace *workspace, uint64_t ways)
{
    struct data_file shorter = *sorting->file;
    *sorting->file = (struct data_file){0};
    sorting->file = &shorter;
    struct longer_runs longer = {.size = sorting->size};
    uint64_t step = ways * sorting->run_bytes;
    int status = workspace_spool(workspace, SPOOL_UNSORTED, &longer.spool);
    for (uint64_t start = 0; start < sorting->bytes && !status; start += step)
        status = merge(sorting, start, min64(start + step, sorting->bytes),
                       (struct entry_sink){&longer, append});
    data_file_close(&shorter);
    sorting->file = &longer.spool->data;
    sorting->run_bytes = step;
    return status ? status : spool_finish(longer.spool);
}

int entries_sort(struct ingest_workspace *workspace, size_t size, bool ordered,
                 struct entry_sink sink)
{
    struct spool *entries = &workspace->spools[SPOOL_UNSORTED];
    TRY(spool_finish(entries));
    uint64_t half_room = workspace->window_bytes / BLOCK_BYTES * BLOCK_BYTES;
    uint64_t bytes = spool_size(entries), ways = 2 * half_room / BLOCK_BYTES;
    struct sorting sorting = {&entries->data,     bytes,    ordered ? bytes : half_room, size,
                              workspace->windows, half_room};
    if (!bytes)
        return STATUS_OK;
    if (!ordered)
        TRY(sort_runs(&sorting));
    while ((uint64_t)divide_up(bytes, sorting.run_bytes) > ways)
        TRY(merge_pass(&sorting, workspace, ways));
    return merge(&sorting, 0, bytes, sink);
}

uint64_t entries_sort_scratch(uint64_t bytes)
{
    uint64_t merged_at_once = (MAX_RUNS - 2) * (MAX_LINE_BYTES - BLOCK_BYTES);
    return bytes_mul(bytes, bytes > merged_at_once ? 2 : 1);
}
