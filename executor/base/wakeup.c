#include "base/wakeup.h"

#include "base/status.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

int wakeup_open(struct wakeup *wakeup)
{
    wakeup->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return wakeup->fd < 0 ? fail_errno(STATUS_SYSTEM, "cannot start a thread") : STATUS_OK;
}

void wakeup_close(struct wakeup *wakeup)
{
    close(wakeup->fd);
    wakeup->fd = -1;
}

void wakeup_post(struct wakeup *wakeup)
{
    eventfd_write(wakeup->fd, 1);
}

bool wakeup_wait(struct wakeup *wakeup, double seconds)
{
    eventfd_t posts;
    poll(&(struct pollfd){.fd = wakeup->fd, .events = POLLIN}, 1, (int)(1000 * seconds));
    return !eventfd_read(wakeup->fd, &posts);
}
