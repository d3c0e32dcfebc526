#include "report/timeline.h"

#include <math.h>

static struct timeline_point merged(struct timeline_point earlier, struct timeline_point later)
{
    later.mem_bytes = fmax(earlier.mem_bytes, later.mem_bytes);
    return later;
}

void timeline_add(struct timeline *timeline, struct timeline_point point)
{
    struct timeline_point *points = timeline->points;
    int last = timeline->count - 1;
    if (last > 0 && points[last].seconds - points[last - 1].seconds < timeline->spacing) {
        points[last] = merged(points[last], point);
        return;
    }
    if (timeline->count == TIMELINE_POINTS) {
        timeline->count /= 2;
        for (int i = 0; i < timeline->count; i++)
            points[i] = merged(points[2 * i], points[2 * i + 1]);
        timeline->spacing = point.seconds / timeline->count;
    }
    points[timeline->count++] = point;
}
