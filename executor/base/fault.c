#include "base/fault.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static const char *const PREFIXES[FAULT_COUNT] = {
    [FAULT_ALLOCATE] = "allocate:",
    [FAULT_READ_ERROR] = "read-error:",
    [FAULT_SHORT_READ] = "short-read:",
    [FAULT_DISK_FULL] = "disk-full:",
    [FAULT_CORRUPT_WRITE] = "corrupt-write:",
    [FAULT_NO_DIRECT_IO] = "no-direct-io:",
    [FAULT_NO_FLOCK] = "no-flock:",
    [FAULT_DEVICE_ERROR] = "device-error:",
    [FAULT_STOP] = "stop:",
    [FAULT_SLOW_STEP] = "slow-step:",
    [FAULT_LATE_STOP] = "late-stop:",
};

bool fault_due(enum fault fault)
{
    static atomic_long events;
    const char *setting = getenv("MATFIT_FAULT");
    size_t length = strlen(PREFIXES[fault]);
    if (!setting || strncmp(setting, PREFIXES[fault], length))
        return false;
    char *rest;
    long first = strtol(setting + length, &rest, 10), event = ++events;
    return event == first || (*rest == '+' && event > first);
}
