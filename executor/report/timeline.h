/* Use over time, in a fixed number of points: when they run out, neighbours are merged. */
#ifndef MATFIT_REPORT_TIMELINE_H
#define MATFIT_REPORT_TIMELINE_H

enum { TIMELINE_POINTS = 240 };

struct timeline_point {
    double seconds;   /* at its end */
    double mem_bytes; /* the peak within it */
    /* Totals since the start, so that merging keeps the means. */
    double cpu_seconds, nvml_busy_seconds, stream_busy_seconds;
    const char *phase;
};

struct timeline {
    struct timeline_point points[TIMELINE_POINTS];
    int count;
    double spacing;
};

void timeline_add(struct timeline *timeline, struct timeline_point point);

#endif
