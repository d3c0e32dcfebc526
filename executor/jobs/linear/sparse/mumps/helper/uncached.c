/* MUMPS and the Fortran runtime use plain read and write, and would fill the page cache, which
 * counts against the job. These send their files through base/file.h instead. */
#undef _FORTIFY_SOURCE /* it defines read inline */

#include "jobs/linear/sparse/mumps/helper/uncached.h"

#include "base/file.h"
#include "base/sizes.h"
#include "jobs/linear/sparse/child.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* MUMPS reads its many small fronts one by one, forwards and backwards. */
enum { BLOCKS = 4, BLOCK_BYTES = 256 << 10 };

static struct block {
    ino_t inode;
    off_t start;
    uint64_t bytes;
    char data[BLOCK_BYTES];
} blocks[BLOCKS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* A copy of a file's start. MUMPS begins another file every 2G. */
static struct mirror {
    ino_t inode;
    int64_t bytes;
    char *data;
} mirrors[1024];
static int64_t mirror_room;

void uncached_mirror(uint64_t bytes)
{
    mirror_room = (int64_t)bytes;
}

/* The file's own, or else an empty one. The last never grows. */
static struct mirror *mirror_of(ino_t inode)
{
    struct mirror *mirror = mirrors;
    while (mirror->bytes && mirror->inode != inode)
        mirror++;
    return mirror;
}

/* Once one cannot grow none does, so none has missed a write. */
static void write_mirror(ino_t inode, const void *data, int64_t bytes, off_t offset)
{
    struct mirror *mirror = mirror_of(inode);
    int64_t more = min64(mirror_room, offset + bytes - mirror->bytes);
    if (more > 0 && mirror < mirrors + COUNT_OF(mirrors) - 1) {
        char *grown =
            mirror->bytes
                ? mremap(mirror->data, mirror->bytes, mirror->bytes + more, MREMAP_MAYMOVE)
                : mmap(NULL, more, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mirror_room = grown == MAP_FAILED ? 0 : mirror_room - more;
        if (grown != MAP_FAILED)
            *mirror = (struct mirror){inode, mirror->bytes + more, grown};
    }
    if (offset < mirror->bytes)
        memcpy(mirror->data + offset, data, min64(bytes, mirror->bytes - offset));
}

static uint64_t read_mirror(ino_t inode, void *data, int64_t bytes, off_t offset)
{
    pthread_mutex_lock(&lock);
    const struct mirror *mirror = mirror_of(inode);
    int64_t got = max64(0, min64(bytes, mirror->bytes - offset));
    if (got)
        memcpy(data, mirror->data + offset, got);
    pthread_mutex_unlock(&lock);
    return got;
}

static struct file file_of(int descriptor)
{
    return (struct file){"MUMPS's file", descriptor, -1, FILE_UPDATE};
}

/* Told of a failure, MUMPS's I/O thread would end and leave the rest waiting for it. */
static void end_on_failure(int status)
{
    if (status)
        _exit(CHILD_FILE_ERROR + errno);
}

static uint64_t read_uncached(int descriptor, void *data, uint64_t bytes, off_t offset)
{
    struct file file = file_of(descriptor);
    uint64_t got;
    posix_fadvise(descriptor, 0, 0, POSIX_FADV_RANDOM);
    end_on_failure(file_read_some(&file, data, bytes, offset, &got));
    return got;
}

static const struct block *block_at(int descriptor, ino_t inode, off_t start)
{
    static int oldest;
    for (struct block *block = blocks; block < blocks + BLOCKS; block++)
        if (block->bytes && block->inode == inode && block->start == start)
            return block;
    struct block *block = &blocks[oldest];
    oldest = (oldest + 1) % BLOCKS;
    block->inode = inode;
    block->start = start;
    block->bytes = read_uncached(descriptor, block->data, BLOCK_BYTES, start);
    return block;
}

static uint64_t read_blocks(int descriptor, ino_t inode, char *data, uint64_t bytes, off_t offset)
{
    uint64_t got = 0;
    pthread_mutex_lock(&lock);
    while (got < bytes) {
        off_t at = offset + (off_t)got, within = at % BLOCK_BYTES;
        const struct block *block = block_at(descriptor, inode, at - within);
        int64_t count = min64(bytes - got, (int64_t)block->bytes - within);
        if (count <= 0)
            break;
        memcpy(data + got, block->data + within, count);
        got += count;
    }
    pthread_mutex_unlock(&lock);
    return got;
}

ssize_t read(int descriptor, void *data, size_t bytes)
{
    struct stat about;
    if (fstat(descriptor, &about) || !S_ISREG(about.st_mode) || !about.st_blocks)
        return syscall(SYS_read, descriptor, data, bytes);
    off_t offset = lseek(descriptor, 0, SEEK_CUR);
    uint64_t got = read_mirror(about.st_ino, data, (int64_t)bytes, offset), left = bytes - got;
    char *rest = (char *)data + got;
    offset += (off_t)got;
    got += left < BLOCK_BYTES ? read_blocks(descriptor, about.st_ino, rest, left, offset)
                              : read_uncached(descriptor, rest, left, offset);
    lseek(descriptor, (off_t)got, SEEK_CUR);
    return (ssize_t)got;
}

ssize_t write(int descriptor, const void *data, size_t bytes)
{
    struct file file = file_of(descriptor);
    off_t offset = descriptor > STDERR_FILENO ? lseek(descriptor, 0, SEEK_CUR) : -1;
    struct stat about;
    if (offset < 0 || fstat(descriptor, &about))
        return syscall(SYS_write, descriptor, data, bytes);
    pthread_mutex_lock(&lock);
    for (int i = 0; i < BLOCKS; i++)
        blocks[i].bytes = 0;
    end_on_failure(file_write(&file, data, bytes, offset));
    write_mirror(about.st_ino, data, (int64_t)bytes, offset);
    pthread_mutex_unlock(&lock);
    lseek(descriptor, (off_t)bytes, SEEK_CUR);
    return (ssize_t)bytes;
}
