/* Preloaded, it puts A.npy on a tmpfs for the ranks whose digits $MEMORY_RANKS has. */
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

int statfs(const char *path, struct statfs *found)
{
    int status = (int)syscall(SYS_statfs, path, found);
    const char *rank = getenv("PMIX_RANK"), *ranks = getenv("MEMORY_RANKS");
    if (rank && ranks && strstr(path, "A.npy"))
        found->f_type = strstr(ranks, rank) ? TMPFS_MAGIC : EXT4_SUPER_MAGIC;
    return status;
}
