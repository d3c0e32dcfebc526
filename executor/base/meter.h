/* What a run tells the meters. All of it is cheap, process-wide, and safe before they start. */
#ifndef MATFIT_BASE_METER_H
#define MATFIT_BASE_METER_H

#include <stdint.h>
#include <time.h>

/* What the main thread is doing. The wall time is split among these. */
enum activity {
    ACTIVITY_OTHER,
    ACTIVITY_PARSE, /* reading text, converting, generating */
    ACTIVITY_COMPUTE,
    ACTIVITY_DISK_WAIT,
    ACTIVITY_COPY_WAIT,
    ACTIVITY_COMMUNICATION,
    ACTIVITY_COUNT
};

enum counter {
    COUNT_FLOPS,
    COUNT_DISK_READ,
    COUNT_DISK_WRITTEN,
    COUNT_TO_DEVICE,
    COUNT_FROM_DEVICE,
    COUNT_GPU_BUSY_SECONDS, /* from stream timing */
    COUNTER_COUNT
};

/* Seconds on the monotonic clock. */
static inline double meter_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Returns the activity it replaces, to restore. Calls from other threads change nothing. */
enum activity meter_switch(enum activity activity);

/* From any thread. */
void meter_count(enum counter counter, double amount);

/* Starts a timed phase: "ingest", "analyse", "factor", "solve", "verify", "train", ...
 * `name` is not copied. Time in phases of one name adds up. */
void meter_phase(const char *name);

/* Progress through the phase, for the bar, the ETA and the post-mortem: `fraction` of its work is
 * done, and it is at `chunk` of `chunks`, counted from 1. */
void meter_progress(double fraction, int64_t chunk, int64_t chunks);

enum { METER_MAX_PHASES = 24 };

struct meter_reading {
    double seconds; /* since meter_start: the sum of the activities */
    double activity_seconds[ACTIVITY_COUNT];
    double counts[COUNTER_COUNT];
    struct {
        const char *name;
        double seconds;
    } phases[METER_MAX_PHASES];
    int phase_count;
    const char *phase;   /* NULL before the first */
    double fraction;     /* negative until the phase reports progress */
    double seconds_left; /* in this phase at its pace so far; negative while unknown */
    int64_t chunk, chunks;
};

/* Zeroes the meters and makes the caller the main thread. */
void meter_start(void);
void meter_read(struct meter_reading *reading);

#endif
