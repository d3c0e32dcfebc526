/* Walks the fronts as the factorization will, and notes the most that it ever holds. */
#include "jobs/linear/sparse/analysis/helper/steps.h"

#include <stdlib.h>

/* Each thread holds a group's largest front, and its factors until they can be stored. */
enum { GROUP_FRONT_ENTRIES = 1 << 18, GROUP_FACTOR_ENTRIES = 1 << 19, LEAST_GROUPS = 64 };

static void widen(struct front_room *room, const struct front *front)
{
    room->entries = max64(room->entries, front_entries(front));
    room->rows = max64(room->rows, front->rows);
    room->cols = max64(room->cols, front->cols);
}

static void place_factors(struct qr_tables *tables, struct qr_sizes *sizes)
{
    for (struct front *front = tables->fronts; front < tables->fronts + sizes->fronts; front++) {
        int64_t width = front_width(front);
        for (int64_t row = 0; row < front->pivots; row += width)
            sizes->r_entries += min64(width, front->pivots - row) * (front->cols - row);
        for (int64_t index = 0; index < front_panels(front); index++) {
            struct front_panel panel = front_panel(tables, front, index);
            sizes->h_entries += panel_entries(panel);
            sizes->panel_entries = max64(sizes->panel_entries, panel_entries(panel));
        }
        sizes->strip_entries =
            max64(sizes->strip_entries, min64(width, front->pivots) * front->cols);
        front[1].r_at = sizes->r_entries;
        front[1].h_at = sizes->h_entries;
    }
}

static void tally_waiting(const struct front *fronts, struct qr_sizes *sizes)
{
    int64_t held[SIZE_CLASSES] = {0}, total = 0;
    for (int64_t index = 0; index < sizes->fronts; index++) {
        FOR_EACH_CHILD(child, fronts, index)
        {
            held[size_class(waiting_entries(&fronts[child]))] -= waiting_entries(&fronts[child]);
            total -= waiting_entries(&fronts[child]);
        }
        held[size_class(waiting_entries(&fronts[index]))] += waiting_entries(&fronts[index]);
        total += waiting_entries(&fronts[index]);
        for (int64_t size = 0, below = 0; size < SIZE_CLASSES; below += held[size++]) {
            sizes->waiting_in_memory[size] = max64(sizes->waiting_in_memory[size], below);
            sizes->waiting_on_disk[size] = max64(sizes->waiting_on_disk[size], total - below);
        }
    }
}

static void add_group(struct qr_tables *tables, struct qr_sizes *sizes, int64_t root)
{
    struct front *fronts = tables->fronts, *first = &fronts[fronts[root].first];
    first->group_end = (int32_t)root + 1;
    sizes->groups++;
    sizes->group_r_entries = max64(sizes->group_r_entries, fronts[root + 1].r_at - first->r_at);
    sizes->group_h_entries = max64(sizes->group_h_entries, fronts[root + 1].h_at - first->h_at);
    for (int64_t index = fronts[root].first, held = 0; index <= root; index++) {
        FOR_EACH_CHILD(child, fronts, index)
        held -= waiting_entries(&fronts[child]);
        held += waiting_entries(&fronts[index]);
        sizes->group_waiting = max64(sizes->group_waiting, held);
        widen(&sizes->group_room, &fronts[index]);
        sizes->group_flops += front_flops(tables, &fronts[index]);
    }
}

/* A group is a small subtree whose parent's subtree is not. */
static void form_groups(struct qr_tables *tables, struct qr_sizes *sizes)
{
    const struct front *fronts = tables->fronts;
    int64_t most = min64(GROUP_FACTOR_ENTRIES, sizes->h_entries / LEAST_GROUPS);
    bool *large = helper_allocate(sizes->fronts, sizeof *large);
    for (int64_t index = 0; index < sizes->fronts; index++) {
        const struct front *front = &fronts[index], *first = &fronts[front->first];
        large[index] |= front_entries(front) > GROUP_FRONT_ENTRIES ||
                        front_entries(front) == sizes->room.entries ||
                        front[1].r_at - first->r_at > most || front[1].h_at - first->h_at > most;
        if (front->parent >= 0)
            large[front->parent] |= large[index];
    }
    for (int64_t index = 0; index < sizes->fronts; index++)
        if (!large[index] && (fronts[index].parent < 0 || large[fronts[index].parent]))
            add_group(tables, sizes, index);
    free(large);
}

void tally_fronts(struct qr_tables *tables, struct analysis *analysis)
{
    struct qr_sizes *sizes = &analysis->qr;
    double per_flop = element_is_complex(analysis->type) ? 4 : 1;
    place_factors(tables, sizes);
    tally_waiting(tables->fronts, sizes);
    for (struct front *front = tables->fronts; front < tables->fronts + sizes->fronts; front++) {
        struct front_class *class = &sizes->classes[size_class(front_entries(front))];
        double flops = per_flop * front_flops(tables, front);
        if (front_entries(front) > sizes->room.entries) {
            analysis->front_rows = front->rows;
            analysis->front_cols = front->cols;
        }
        widen(&sizes->room, front);
        widen(&class->room, front);
        class->flops += flops;
        class->entries += (double)front_entries(front);
        class->reflectors += (double)front_reflectors(front);
        analysis->flops += flops;
        analysis->factor_entries +=
            (int64_t)front->pivots * front->cols - (int64_t)front->pivots * (front->pivots - 1) / 2;
    }
    form_groups(tables, sizes);
    sizes->group_flops *= per_flop;
}
