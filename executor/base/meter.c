#include "base/meter.h"

#include <pthread.h>
#include <stdbool.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool is_main_thread;

static struct {
    struct meter_reading totals;
    enum activity activity;
    int phase_index; /* negative when no phase is being timed */
    double started, settled;
    /* The pace is taken from the first report on, since a resumed phase starts part done. */
    double first_fraction, first_time, last_time;
} meter = {.phase_index = -1};

/* Books the time since the last call to the current activity and phase. */
static void settle(void)
{
    double now = meter_now();
    meter.totals.activity_seconds[meter.activity] += now - meter.settled;
    if (meter.phase_index >= 0)
        meter.totals.phases[meter.phase_index].seconds += now - meter.settled;
    meter.settled = now;
}

void meter_start(void)
{
    pthread_mutex_lock(&lock);
    memset(&meter, 0, sizeof meter);
    meter.phase_index = -1;
    meter.totals.fraction = -1;
    meter.started = meter.settled = meter_now();
    is_main_thread = true;
    pthread_mutex_unlock(&lock);
}

enum activity meter_switch(enum activity activity)
{
    if (!is_main_thread)
        return activity;
    enum activity before = meter.activity;
    if (activity != before) {
        pthread_mutex_lock(&lock);
        settle();
        meter.activity = activity;
        pthread_mutex_unlock(&lock);
    }
    return before;
}

void meter_count(enum counter counter, double amount)
{
    pthread_mutex_lock(&lock);
    meter.totals.counts[counter] += amount;
    pthread_mutex_unlock(&lock);
}

static int phase_index(const char *name)
{
    struct meter_reading *totals = &meter.totals;
    for (int i = 0; i < totals->phase_count; i++)
        if (!strcmp(totals->phases[i].name, name))
            return i;
    if (totals->phase_count == METER_MAX_PHASES)
        return -1;
    totals->phases[totals->phase_count].name = name;
    return totals->phase_count++;
}

void meter_phase(const char *name)
{
    pthread_mutex_lock(&lock);
    settle();
    meter.phase_index = phase_index(name);
    meter.totals.phase = name;
    meter.totals.fraction = -1;
    meter.totals.chunk = meter.totals.chunks = 0;
    pthread_mutex_unlock(&lock);
}

void meter_progress(double fraction, int64_t chunk, int64_t chunks)
{
    fraction = fraction > 1 ? 1 : fraction > 0 ? fraction : 0;
    pthread_mutex_lock(&lock);
    meter.last_time = meter_now();
    if (meter.totals.fraction < 0 || fraction < meter.first_fraction) {
        meter.first_fraction = fraction;
        meter.first_time = meter.last_time;
    }
    meter.totals.fraction = fraction;
    meter.totals.chunk = chunk;
    meter.totals.chunks = chunks;
    pthread_mutex_unlock(&lock);
}

static double seconds_left(void)
{
    double gained = meter.totals.fraction - meter.first_fraction;
    if (meter.totals.fraction < 0 || gained <= 0)
        return -1;
    double left = (meter.last_time - meter.first_time) / gained * (1 - meter.totals.fraction);
    return left - (meter.settled - meter.last_time);
}

void meter_read(struct meter_reading *reading)
{
    pthread_mutex_lock(&lock);
    settle();
    *reading = meter.totals;
    reading->seconds = meter.settled - meter.started;
    reading->seconds_left = seconds_left();
    pthread_mutex_unlock(&lock);
}
