/* MUMPS and the Fortran runtime use plain read and write, and would fill the page cache, which
 * counts against the job. These send their files through base/file.h instead. */
#undef _FORTIFY_SOURCE /* it defines read inline */

#include "base/file.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct file file_of(int descriptor)
{
    return (struct file){"MUMPS's file", descriptor, -1, FILE_UPDATE};
}

ssize_t read(int descriptor, void *data, size_t bytes)
{
    struct file file = file_of(descriptor);
    off_t offset = lseek(descriptor, 0, SEEK_CUR);
    uint64_t got;
    if (offset < 0)
        return syscall(SYS_read, descriptor, data, bytes);
    posix_fadvise(descriptor, 0, 0, POSIX_FADV_RANDOM);
    if (file_read_some(&file, data, bytes, offset, &got))
        return -1;
    lseek(descriptor, (off_t)got, SEEK_CUR);
    return (ssize_t)got;
}

ssize_t write(int descriptor, const void *data, size_t bytes)
{
    struct file file = file_of(descriptor);
    off_t offset = descriptor > STDERR_FILENO ? lseek(descriptor, 0, SEEK_CUR) : -1;
    if (offset < 0)
        return syscall(SYS_write, descriptor, data, bytes);
    if (file_write(&file, data, bytes, offset))
        return -1;
    lseek(descriptor, (off_t)bytes, SEEK_CUR);
    return (ssize_t)bytes;
}
