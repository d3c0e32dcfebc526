#include "run/files/lock.h"

#include "base/fault.h"
#include "base/status.h"
#include "run/files/owner.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    BEAT_SECONDS = 5,
    SILENT_SECONDS = 4 * BEAT_SECONDS, /* watched without a beat: the owner is gone */
    OLD_SECONDS = 300,                 /* no need to watch, however the clocks differ */
    TICKS_PER_SECOND = 10,
};

struct sighting {
    struct stat about;
    char text[LOCK_TEXT_BYTES];
};

static void pause_ticks(int ticks)
{
    usleep(ticks * (1000000 / TICKS_PER_SECOND));
}

/* Opening afresh gets past a network file system's caches. */
static struct sighting look(const char *path)
{
    struct sighting seen = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return seen;
    if (!fstat(fd, &seen.about))
        (void)!read(fd, seen.text, sizeof seen.text - 1);
    close(fd);
    return seen;
}

static bool heart_beats(const char *path, struct sighting first)
{
    if (time(NULL) - first.about.st_mtime > OLD_SECONDS)
        return false;
    /* An empty file is one whose maker is about to sign it, or died first. */
    int ticks = (first.text[0] ? SILENT_SECONDS : 1) * TICKS_PER_SECOND;
    while (ticks--) {
        pause_ticks(1);
        struct sighting now = look(path);
        if (now.about.st_mtime != first.about.st_mtime || strcmp(now.text, first.text))
            return true;
    }
    return false;
}

static bool owner_lives(const char *path)
{
    struct sighting seen = look(path);
    enum owner_state state = owner_state(seen.text);
    return state == OWNER_UNKNOWN ? heart_beats(path, seen) : state == OWNER_ALIVE;
}

enum flock_outcome { FLOCK_TAKEN, FLOCK_BUSY, FLOCK_MISSING };

static enum flock_outcome try_flock(const struct lock *lock)
{
    if (fault_due(FAULT_NO_FLOCK))
        return FLOCK_MISSING;
    for (int ticks = 5 * TICKS_PER_SECOND; flock(lock->fd, LOCK_EX | LOCK_NB); ticks--) {
        if (errno != EWOULDBLOCK)
            return FLOCK_MISSING;
        /* A killed owner keeps its flock until the last of its threads has ended. */
        if (!ticks || owner_state(look(lock->path).text) != OWNER_GONE)
            return FLOCK_BUSY;
        pause_ticks(1);
    }
    return FLOCK_TAKEN;
}

static int contend(struct lock *lock, bool made_it)
{
    enum flock_outcome outcome = try_flock(lock);
    if (outcome == FLOCK_BUSY || (!made_it && owner_lives(lock->path)))
        return STATUS_OK;
    size_t length = strlen(lock->text);
    if (pwrite(lock->fd, lock->text, length, 0) != (ssize_t)length ||
        ftruncate(lock->fd, (off_t)length) || (!made_it && fdatasync(lock->fd)))
        return fail_errno(STATUS_SYSTEM, "%s: cannot write", lock->path);
    /* Of several that take over at once, the last to write its name wins. */
    if (!made_it && outcome == FLOCK_MISSING)
        pause_ticks(3);
    lock->held = !strcmp(look(lock->path).text, lock->text);
    return STATUS_OK;
}

void lock_confirm(const struct lock *lock)
{
    struct sighting seen = look(lock->path);
    if (!seen.text[0] || !strcmp(seen.text, lock->text))
        return;
    char holder[LOCK_TEXT_BYTES];
    owner_describe(seen.text, holder, sizeof holder);
    fprintf(stderr, "matfit: %s: %s took the folder over while this run was stalled\n", lock->path,
            holder);
    _exit(STATUS_SYSTEM);
}

static void *beat(void *argument)
{
    struct lock *lock = argument;
    while (!wakeup_wait(&lock->released, BEAT_SECONDS)) {
        lock_confirm(lock);
        futimens(lock->fd, NULL);
    }
    return NULL;
}

static int start_heart(struct lock *lock)
{
    TRY(wakeup_open(&lock->released));
    errno = pthread_create(&lock->heart, NULL, beat, lock);
    lock->held = !errno;
    return errno ? fail_errno(STATUS_SYSTEM, "cannot start a thread") : STATUS_OK;
}

int lock_try(struct lock *lock, const char *path)
{
    *lock = (struct lock){0};
    snprintf(lock->path, sizeof lock->path, "%s", path);
    owner_text(lock->text, sizeof lock->text);
    int flags = O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC;
    lock->fd = open(path, flags | O_EXCL, 0666);
    bool made_it = lock->fd >= 0;
    if (!made_it && errno == EEXIST)
        lock->fd = open(path, flags, 0666);
    if (lock->fd < 0)
        return fail_errno(STATUS_SYSTEM, "%s: cannot create", path);
    int status = contend(lock, made_it);
    if (lock->held)
        status = start_heart(lock);
    if (!lock->held) {
        owner_describe(look(path).text, lock->holder, sizeof lock->holder);
        close(lock->fd);
    }
    return status;
}

static void let_go(struct lock *lock, bool remove_file)
{
    if (!lock->held)
        return;
    wakeup_post(&lock->released);
    pthread_join(lock->heart, NULL);
    wakeup_close(&lock->released);
    if (remove_file)
        unlink(lock->path);
    close(lock->fd);
    lock->held = false;
}

void lock_release(struct lock *lock)
{
    let_go(lock, true);
}

void lock_abandon(struct lock *lock)
{
    let_go(lock, false);
}

bool lock_is_signed(const char *path)
{
    return owner_is_named(look(path).text);
}
