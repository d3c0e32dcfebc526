#include "matrix/staging/files/data_file.h"

#include "base/meter.h"
#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"
#include "base/worker.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

enum { SUMS_PER_SHEET = FILE_ALIGN / sizeof(uint32_t), SHEETS_HELD = 16 };

/* The checksums are in a file of their own, a page or "sheet" of them for each 4M of data.
 * That of a page never written is zero. */
struct page_sums {
    uint32_t sheets[SHEETS_HELD][SUMS_PER_SHEET];
    uint64_t numbers[SHEETS_HELD];
    bool changed[SHEETS_HELD];
    struct file file;
    pthread_mutex_t lock;
    struct worker writer;
    const char *behind; /* what the writer has in hand */
    struct data_file written;
};
_Static_assert(sizeof(struct page_sums) <= DATA_FILE_MEMORY, "it fits");

int scratch_file_open(struct file *file, const char *folder)
{
    char path[PATH_MAX];
    if (folder)
        TRY(path_join(path, folder, "ingest-XXXXXX"));
    int fd = folder ? mkstemp(path) : memfd_create("ingest", MFD_CLOEXEC);
    if (fd < 0)
        return fail_errno(STATUS_SYSTEM, "%s: cannot create a scratch file",
                          folder ? folder : "memory");
    if (!folder)
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    int status = file_open(file, path, FILE_UPDATE);
    if (folder)
        unlink(path);
    close(fd);
    return status;
}

static int start_sums(struct data_file *file)
{
    *file = (struct data_file){.sums = aligned_alloc(FILE_ALIGN, DATA_FILE_MEMORY)};
    struct page_sums *sums = file->sums;
    if (!sums)
        return fail_errno(STATUS_SYSTEM, "cannot create a scratch file");
    memset(sums, 0, sizeof *sums);
    pthread_mutex_init(&sums->lock, NULL);
    for (int slot = 0; slot < SHEETS_HELD; slot++)
        sums->numbers[slot] = slot;
    return STATUS_OK;
}

int data_file_create(struct data_file *file, const char *folder)
{
    TRY(start_sums(file));
    TRY(scratch_file_open(&file->sums->file, folder));
    return scratch_file_open(&file->file, folder);
}

const struct file *data_file_lend(const struct data_file *file)
{
    memset(file->sums->numbers, 0xff, sizeof file->sums->numbers);
    return &file->sums->file;
}

int data_file_borrow(struct data_file *file, const char *path, const char *sums_path,
                     const char *name)
{
    TRY(start_sums(file));
    data_file_lend(file);
    TRY(file_open(&file->sums->file, sums_path, FILE_UPDATE));
    TRY(file_open(&file->file, path, FILE_UPDATE));
    free(file->file.path);
    file->file.path = strdup(name);
    return file->file.path ? STATUS_OK : fail_errno(STATUS_SYSTEM, "%s: cannot open", name);
}

void data_file_reserve(const struct data_file *file, uint64_t bytes)
{
    (void)!fallocate(file->file.cached_fd, 0, 0, (off_t)bytes);
}

void data_file_close(struct data_file *file)
{
    if (file->sums)
        worker_stop(&file->sums->writer);
    file_close(&file->file);
    if (file->sums)
        file_close(&file->sums->file);
    free(file->sums);
    file->sums = NULL;
}

static int save_sheet(struct page_sums *sums, uint64_t slot)
{
    if (sums->changed[slot])
        TRY(file_write(&sums->file, sums->sheets[slot], FILE_ALIGN,
                       sums->numbers[slot] * FILE_ALIGN));
    sums->changed[slot] = false;
    return STATUS_OK;
}

int data_file_give_back(const struct data_file *file)
{
    for (int slot = 0; slot < SHEETS_HELD; slot++)
        TRY(save_sheet(file->sums, slot));
    return STATUS_OK;
}

static int hold_sheet(struct page_sums *sums, uint64_t number)
{
    uint64_t slot = number % SHEETS_HELD, got;
    if (sums->numbers[slot] == number)
        return STATUS_OK;
    TRY(save_sheet(sums, slot));
    sums->numbers[slot] = UINT64_MAX;
    memset(sums->sheets[slot], 0, FILE_ALIGN);
    TRY(file_read_some(&sums->file, sums->sheets[slot], FILE_ALIGN, number * FILE_ALIGN, &got));
    sums->numbers[slot] = number;
    return STATUS_OK;
}

/* Stores the checksums of whole pages, or compares them with those stored. */
static int use_sums(const struct data_file *file, const char *data, uint64_t bytes, uint64_t offset,
                    bool storing)
{
    struct page_sums *sums = file->sums;
    int status = STATUS_OK;
    uint64_t page = offset / FILE_ALIGN, end = page + bytes / FILE_ALIGN;
    while (sums && page < end && !status) {
        uint64_t sheet = page / SUMS_PER_SHEET, slot = sheet % SHEETS_HELD;
        uint64_t first = page % SUMS_PER_SHEET, count = min64(end - page, SUMS_PER_SHEET - first);
        uint32_t found[SUMS_PER_SHEET], *kept = sums->sheets[slot] + first;
        for (uint64_t i = 0; i < count; i++, data += FILE_ALIGN)
            found[i] = (uint32_t)max64((uint32_t)(XXH3_64bits(data, FILE_ALIGN) + page + i), 1);
        pthread_mutex_lock(&sums->lock);
        status = hold_sheet(sums, sheet);
        if (!status && storing) {
            memcpy(kept, found, count * sizeof *found);
            sums->changed[slot] = true;
        } else if (!status && memcmp(kept, found, count * sizeof *found)) {
            status = fail(STATUS_SYSTEM, "%s: the scratch file is damaged near byte %ju",
                          file->file.path, (uintmax_t)(page * FILE_ALIGN));
        }
        pthread_mutex_unlock(&sums->lock);
        page += count;
    }
    return status;
}

int data_file_vouch(const struct data_file *file, const char *data, uint64_t bytes, uint64_t offset)
{
    return use_sums(file, data, bytes, offset, true);
}

int data_file_write(const struct data_file *file, const char *data, uint64_t bytes, uint64_t offset)
{
    TRY(data_file_vouch(file, data, bytes, offset));
    return file_write(&file->file, data, bytes, offset);
}

static int write_in_hand(void *context, int64_t bytes, int64_t offset)
{
    const struct page_sums *sums = context;
    return data_file_write(&sums->written, sums->behind, bytes, offset);
}

int data_file_write_behind(const struct data_file *file, const char *data, uint64_t bytes,
                           uint64_t offset)
{
    struct page_sums *sums = file->sums;
    TRY(sums->writer.started ? worker_wait_all(&sums->writer) : worker_start(&sums->writer));
    sums->behind = data;
    sums->written = *file;
    worker_submit(&sums->writer,
                  (struct worker_task){write_in_hand, sums, (int64_t)bytes, (int64_t)offset});
    return STATUS_OK;
}

int data_file_settle(const struct data_file *file)
{
    if (!file->sums || !file->sums->writer.started)
        return STATUS_OK;
    int status = worker_wait_all(&file->sums->writer);
    worker_stop(&file->sums->writer);
    return status;
}

int data_file_read(const struct data_file *file, uint64_t offset, uint64_t bytes, char *buffer,
                   char **data)
{
    uint64_t lead = offset % FILE_ALIGN, whole = round_up(lead + bytes, FILE_ALIGN), got;
    *data = buffer + lead;
    if (file->is_hollow)
        return STATUS_NEEDS_ROWS;
    enum activity before = meter_switch(ACTIVITY_DISK_WAIT);
    int status = file_read_some(&file->file, buffer, whole, offset - lead, &got);
    meter_switch(before);
    TRY(status);
    if (got < (file->sums ? whole : lead + bytes))
        return fail(file_blame(file->file.mode), "%s: truncated: it ends before byte %ju",
                    file->file.path, (uintmax_t)(offset + bytes));
    return use_sums(file, buffer, whole, offset - lead, false);
}

int data_file_read_or_zero(const struct data_file *file, uint64_t offset, char *page)
{
    struct page_sums *sums = file->sums;
    uint64_t number = offset / FILE_ALIGN, sheet = number / SUMS_PER_SHEET;
    pthread_mutex_lock(&sums->lock);
    int status = hold_sheet(sums, sheet);
    bool is_written = sums->sheets[sheet % SHEETS_HELD][number % SUMS_PER_SHEET];
    pthread_mutex_unlock(&sums->lock);
    memset(page, 0, FILE_ALIGN);
    return status || !is_written ? status : data_file_read(file, offset, FILE_ALIGN, page, &page);
}
