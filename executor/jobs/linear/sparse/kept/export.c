/* Sparse QR's R as Matrix Market text, with the ordering and the row scales that go with it. */
#include "jobs/linear/sparse/kept/loaded.h"

#include "base/paths.h"
#include "base/status.h"

#include <complex.h>

/* With `to` NULL it only counts. `scales` is by place. */
static int visit_r(struct qr_factors *qr, const double *scales, FILE *to, int64_t *count)
{
    const struct qr_tables *tables = &qr->tables;
    for (const struct front *front = tables->fronts;
         front < tables->fronts + qr->analysis->qr.fronts; front++)
        for (int64_t start = 0; start < front->pivots; start += front_width(front)) {
            const int32_t *places = tables->columns + front->columns_at + start;
            struct view strip;
            TRY(qr_read_strip(qr, front, start, &strip));
            for (int64_t entry = 0; entry < strip.rows * strip.cols; entry++) {
                int64_t row = entry % strip.rows, col = entry / strip.rows;
                double complex value = view_get(strip, row, col) / scales[places[col]];
                *count += value != 0;
                if (value != 0 && to)
                    fprintf(to,
                            element_is_complex(qr->type) ? "%d %d %.17g %.17g\n" : "%d %d %.17g\n",
                            places[row] + 1, places[col] + 1, creal(value), cimag(value));
            }
        }
    return STATUS_OK;
}

static void write_header(FILE *to, const char *field, intmax_t order, intmax_t count)
{
    fprintf(to, "%%%%MatrixMarket matrix coordinate %s general\n%jd %jd %jd\n", field, order, order,
            count);
}

static int write_r(struct loaded_sparse *loaded, FILE *to)
{
    struct qr_factors *qr = &loaded->qr;
    double *scales = loaded->solver.x.data;
    int64_t order = qr->analysis->qr.cols, count = 0;
    for (int64_t col = 0; col < order; col++)
        scales[qr->tables.places[col]] = qr_col_scales(qr)[col];
    TRY(visit_r(qr, scales, NULL, &count));
    write_header(to, element_is_complex(qr->type) ? "complex" : "real", order, count);
    return visit_r(qr, scales, to, &count);
}

static int write_places(struct loaded_sparse *loaded, FILE *to)
{
    intmax_t order = loaded->model.analysis.qr.cols;
    write_header(to, "pattern", order, order);
    for (intmax_t col = 0; col < order; col++)
        fprintf(to, "%jd %d\n", col + 1, loaded->qr.tables.places[col] + 1);
    return STATUS_OK;
}

static int write_row_scales(struct loaded_sparse *loaded, FILE *to)
{
    const struct scaling *scaling = &loaded->system.scaling;
    const double *diagonal =
        scaling->rows < scaling->cols ? scaling->col_scales : scaling->row_scales;
    intmax_t order = max64(scaling->rows, scaling->cols);
    write_header(to, "real", order, order);
    for (intmax_t row = 0; row < order; row++)
        fprintf(to, "%jd %jd %.17g\n", row + 1, row + 1, diagonal[row]);
    return STATUS_OK;
}

static int write_file(struct loaded_sparse *loaded, const char *folder, const char *name,
                      int (*write_text)(struct loaded_sparse *loaded, FILE *to))
{
    char path[PATH_MAX];
    TRY(path_join(path, folder, name));
    FILE *to = fopen(path, "w");
    if (!to)
        return fail_errno(STATUS_SYSTEM, "%s: cannot create", path);
    int status = write_text(loaded, to);
    bool failed = ferror(to);
    if ((fclose(to) || failed) && !status)
        status = fail_errno(STATUS_SYSTEM, "%s: cannot write", path);
    return status;
}

int sparse_export(struct solver *solver, const char *folder, enum result_format format)
{
    (void)format;
    struct loaded_sparse *loaded = (struct loaded_sparse *)solver;
    const struct analysis *analysis = &loaded->model.analysis;
    if (analysis->job == JOB_LU)
        return fail(STATUS_INPUT,
                    "MUMPS does not give out its L and U; factor with job: qr, or with "
                    "params: {method: dense}");
    if (analysis->qr.dense_rows)
        return fail(STATUS_INPUT, "this R is of a larger matrix, in which dense rows were split; "
                                  "factor with params: {method: dense}");
    TRY(write_file(loaded, folder, "R.mtx", write_r));
    TRY(write_file(loaded, folder, "P.mtx", write_places));
    bool scales_rows = analysis->rows == analysis->cols || solver->scaling->cap_tag;
    return scales_rows ? write_file(loaded, folder, "D.mtx", write_row_scales) : STATUS_OK;
}
