/* Preloaded, it appends to $COUNT_READS_LOG a line "RANK BYTES" for each read that a rank, or a
 * helper of it, makes of the file $COUNT_READS_OF. The report's own count includes scratch. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static ssize_t count(int fd, ssize_t bytes)
{
    const char *rank = getenv("PMIX_RANK"), *counted = getenv("COUNT_READS_OF");
    const char *log_path = getenv("COUNT_READS_LOG");
    char link[64], path[PATH_MAX] = "";
    if (bytes <= 0 || !rank || !counted || !log_path)
        return bytes;
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, path, sizeof path - 1) > 0 && !strcmp(path, counted)) {
        int log = open(log_path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
        dprintf(log, "%s %zd\n", rank, bytes);
        close(log);
    }
    return bytes;
}

ssize_t pread(int fd, void *to, size_t bytes, off_t offset)
{
    return count(fd, syscall(SYS_pread64, fd, to, bytes, offset));
}

ssize_t pread64(int fd, void *to, size_t bytes, off64_t offset)
{
    return pread(fd, to, bytes, offset);
}
