#include "matrix/staging/summing.h"

int summing_start(const struct reading *reading, const struct ingest_workspace *workspace)
{
    const struct column_map *map = &reading->columns;
    int64_t targets = (map->choice.target >= 0) + map->rhs.cols - map->has_weights;
    if (!workspace->grams[0])
        return STATUS_OK;
    if (map->choice.cols + targets >= workspace->needs.gram_capacity)
        return STATUS_NEEDS_ROWS;
    struct gram_row row = {(int32_t)map->choice.cols, (int32_t)targets,
                           .is_weighted = map->has_weights};
    for (int group = 0; group < map->categorical_count; group++)
        row.has_levels[map->categorical[group].col] = true;
    for (int thread = 0; thread < workspace->threads; thread++)
        gram_start(workspace->grams[thread], workspace->needs.gram_capacity, &row);
    return STATUS_OK;
}

int summing_finish(const struct ingest_workspace *workspace)
{
    struct gram *total = workspace->grams[0];
    if (!total)
        return STATUS_OK;
    for (int thread = 0; thread < workspace->threads; thread++)
        gram_merge(total, workspace->grams[thread]);
    for (int32_t col = 0; col < total->row.cols; col++)
        total->places[col] = col;
    gram_finish(total, total->row.cols);
    return total->is_spoilt ? STATUS_NEEDS_ROWS : STATUS_OK;
}
