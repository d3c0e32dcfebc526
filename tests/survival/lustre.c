/* Preloaded, it has statfs call every file system Lustre. */
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

int statfs(const char *path, struct statfs *found)
{
    int status = (int)syscall(SYS_statfs, path, found);
    found->f_type = 0x0bd00bd0;
    return status;
}
