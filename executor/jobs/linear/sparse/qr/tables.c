#include "jobs/linear/sparse/qr/tables.h"

struct qr_tables qr_tables_in(void *bytes, const struct qr_sizes *sizes)
{
    struct qr_tables tables = {.fronts = bytes};
    tables.dense_rows = (struct dense_row *)(tables.fronts + sizes->fronts + 1);
    tables.dense_order = (int32_t *)(tables.dense_rows + sizes->dense_rows);
    tables.places = tables.dense_order + sizes->dense_entries;
    tables.columns = tables.places + sizes->cols;
    tables.rows = tables.columns + tables.fronts[sizes->fronts].columns_at;
    tables.stairs = tables.rows + tables.fronts[sizes->fronts].rows_at;
    return tables;
}

double front_flops(const struct qr_tables *tables, const struct front *front)
{
    double flops = 0;
    for (int64_t index = 0; index < front_panels(front); index++) {
        struct front_panel panel = front_panel(tables, front, index);
        flops += (double)(panel.height * panel.width) *
                 (double)(4 * (front->cols - panel.start) - 2 * panel.width);
    }
    return flops;
}
