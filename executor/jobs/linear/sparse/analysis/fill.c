/* Sizes for a matrix too heavy to analyse on a login node: those of a regular mesh with as many
 * entries in a row, under nested dissection. */
#include "jobs/linear/sparse/analysis.h"

#include "base/sizes.h"

#include <math.h>

struct mesh {
    double separator; /* the widest */
    double factor_entries, flops;
};

static struct mesh mesh_like(double order, double row_entries)
{
    if (row_entries < 3.5)
        return (struct mesh){4, 3 * order, 20 * order};
    if (row_entries < 5.5)
        return (struct mesh){sqrt(order), 2.2 * order * log2(order + 1), 25 * pow(order, 1.5)};
    /* More than the 27 of a full cube of neighbours means several unknowns at a point. */
    double separator = pow(order, 2. / 3) * cbrt(fmax(1, row_entries / 27));
    return (struct mesh){separator, 7 * separator * separator, 9 * pow(separator, 3)};
}

static int64_t entries(double count)
{
    return (int64_t)fmin(ceil(count), 0x1p52);
}

static void estimate_lu(struct analysis *analysis, struct mesh mesh)
{
    double order = (double)analysis->cols, size = (double)element_size(analysis->type);
    double front = fmin(1.5 * mesh.separator, order);
    double lists = (double)analysis->nnz * (8 + size) + 100 * order;
    analysis->factor_entries = entries(fmin(2 * mesh.factor_entries, order * order));
    analysis->flops = fmin(mesh.flops, 2. / 3 * pow(order, 3));
    analysis->front_rows = analysis->front_cols = entries(front);
    analysis->tables_bytes = 8 * analysis->cols;
    analysis->heap_peak_bytes = entries(70. * (double)analysis->nnz + 100 * order);
    analysis->lu.out_of_core_bytes = entries(2 * front * front * size + lists);
    analysis->lu.in_core_bytes =
        entries((1.2 * (double)analysis->factor_entries + front * front) * size + lists);
}

/* The graph of A'A has separators twice as thick. */
static void estimate_qr(struct analysis *analysis, struct mesh mesh)
{
    struct qr_sizes *qr = &analysis->qr;
    qr->rows = max64(analysis->rows, analysis->cols);
    qr->cols = min64(analysis->rows, analysis->cols);
    qr->nnz = analysis->nnz;
    double order = (double)qr->cols, tallness = (double)qr->rows / order;
    double cols = fmin(3 * mesh.separator, order), rows = fmin(1.5 * tallness, 3) * cols / 2;
    qr->room = (struct front_room){entries(rows * cols), entries(rows), entries(cols)};
    qr->strip_entries = 128 * qr->room.cols;
    qr->panel_entries = 128 * (qr->room.rows + 128);
    qr->fronts = qr->cols / 8 + 1;
    qr->r_entries = entries(fmin(3.5 * mesh.factor_entries, order * (order + 1) / 2));
    qr->h_entries = entries((double)qr->r_entries * tallness);
    analysis->factor_entries = qr->r_entries;
    analysis->flops = fmin(7 * mesh.flops, 4. / 3 * pow(order, 3)) * tallness;
    analysis->front_rows = qr->room.rows;
    analysis->front_cols = qr->room.cols;
    analysis->tables_bytes = 150 * qr->cols + 12 * qr->rows;
    analysis->heap_peak_bytes = entries(110. * (double)analysis->nnz + 100 * order);
    analysis->heap_last_bytes = analysis->tables_bytes;

    int largest = (int)min64(ilogb((double)qr->room.entries), SIZE_CLASSES - 2);
    qr->classes[largest] =
        (struct front_class){qr->room, analysis->flops, 4. * (double)qr->r_entries, order};
    for (int size = 0; size < SIZE_CLASSES; size++) {
        qr->waiting_in_memory[size] = min64(qr->room.entries, (int64_t)4 << size);
        qr->waiting_on_disk[size] = size <= largest ? qr->room.entries : 0;
    }
}

void analysis_estimate(struct sparse_model *model, const struct job *job)
{
    struct analysis *analysis = &model->analysis;
    const struct matrix_info *info = &job->inputs->matrix.info;
    model->origin = ANALYSIS_ESTIMATED;
    *analysis = (struct analysis){.job = job->spec->job,
                                  .type = job->type,
                                  .ordering = ORDERING_METIS,
                                  .rows = job->rows,
                                  .cols = job->cols,
                                  .nnz = info->nnz};
    double order = (double)min64(job->rows, job->cols);
    struct mesh mesh = mesh_like(order, (double)info->nnz / order);
    if (analysis->job == JOB_LU)
        estimate_lu(analysis, mesh);
    else
        estimate_qr(analysis, mesh);
    analysis->flops *= element_is_complex(job->type) ? 4 : 1;
}
