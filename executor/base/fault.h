/* Fault injection for tests. MATFIT_FAULT=NAME:N makes the Nth event of that kind fail, counting
 * from 1; NAME:N+ makes all from the Nth on fail. The names are in fault.c. */
#ifndef MATFIT_BASE_FAULT_H
#define MATFIT_BASE_FAULT_H

#include <stdbool.h>

enum fault {
    FAULT_ALLOCATE,
    FAULT_READ_ERROR,
    FAULT_SHORT_READ,
    FAULT_DISK_FULL,
    FAULT_CORRUPT_WRITE,
    FAULT_NO_DIRECT_IO,
    FAULT_NO_FLOCK,
    FAULT_DEVICE_ERROR,
    FAULT_STOP,      /* as if SIGTERM came before the Nth checkpoint boundary */
    FAULT_SLOW_STEP, /* the work up to that boundary takes a tenth of a second longer */
    FAULT_LATE_STOP, /* as if SIGTERM came after the Nth block of right-hand sides */
    FAULT_COUNT
};

bool fault_due(enum fault fault);

#endif
