/* The constants are fitted to exact analyses of the families in tests/sparse/families.py. */
#include "jobs/linear/sparse/analysis/fill.h"

#include "base/sizes.h"
#include "jobs/linear/sparse/symmetry.h"

#include <math.h>

/* Too little memory for the largest front is the one error that a run cannot get round. */
#define FRONT_MARGIN 1.3

static int64_t entries(double count)
{
    return (int64_t)fmin(ceil(count), 0x1p52);
}

/* Nested dissection gains on minimum degree with the size of the mean front. */
static struct fill dissected(struct fill fill)
{
    double gain = fmax(1, pow(fill.flops / fill.entries / 450, 0.28));
    fill.entries /= gain;
    fill.flops /= gain * gain;
    fill.front /= pow(gain, 0.75);
    return fill;
}

/* MUMPS merges small fronts, and a wider band's chain until each has nine times its width in
 * pivots. */
static struct fill amalgamated(struct fill fill, double order)
{
    double width = fill.entries / order, pivots = fmin(9 * width, 2000);
    bool is_chain = fill.front <= 3 * width && fill.fronts >= order / 8;
    if (!is_chain || width < 11) {
        fill.entries += is_chain ? 7 * order : 2 * fill.indices;
        fill.fronts /= 10;
        /* A core takes in the largest of its children. */
        double more = fill_has_core(&fill) && !fill.has_dense_core
                          ? fmin(0.08 * fill.front, order - fill.front)
                          : 0;
        fill.entries += more * fill.front;
        fill.front += more;
        return fill;
    }
    fill.entries += order * pivots / 2;
    fill.flops = fill.entries * (width + pivots * 2 / 3);
    fill.front = fmin(fill.front + pivots, order);
    fill.fronts = order / pivots;
    return fill;
}

/* The matrix as given and as MUMPS holds it, its lists, the factors, and the fronts in hand. */
static struct lu_sizes lu_sizes_of(const struct analysis *analysis, struct fill fill,
                                   enum structure structure)
{
    bool symmetric = is_symmetric(structure);
    /* MUMPS adds a fifth where it pivots. */
    double copies = structure == STRUCTURE_POSITIVE_DEFINITE ? 1.17 : symmetric ? 1.45 : 2.4;
    double order = (double)analysis->cols, size = (double)element_size(analysis->type);
    double nnz = symmetric ? ((double)analysis->nnz + order) / 2 : (double)analysis->nnz;
    double matrix = nnz * (12 + 2 * size), lists = 90 * order + 110 * fill.fronts;
    double front = fill.front * fill.front * size;
    double waiting = fill_has_core(&fill) ? 1.4 : symmetric ? 0.5 : 1.2;
    double in_hand = fill.has_dense_core ? 1.9 : fill_has_core(&fill) ? 1.5 : 1;
    double in_core = matrix + lists + copies * fill.entries * size + in_hand * front;
    double out_of_core =
        matrix + (symmetric ? 1.1 : 1.35) * lists + FRONT_MARGIN * (1 + waiting) * front;
    return (struct lu_sizes){entries(in_core), entries(out_of_core)};
}

static void estimate_lu(struct analysis *analysis, struct fill fill, enum structure structure)
{
    double order = (double)analysis->cols, nnz = (double)analysis->nnz;
    bool symmetric = is_symmetric(structure);
    fill = amalgamated(fill, order);
    analysis->factor_entries = entries(fill.entries);
    analysis->flops = fill.flops;
    analysis->front_rows = analysis->front_cols = entries(fill.front);
    analysis->tables_bytes = 8 * analysis->cols;
    analysis->heap_peak_bytes = entries(
        (symmetric ? 0.6 : 1) * nnz * (double)(24 + element_size(analysis->type)) + 130 * order);
    analysis->lu = lu_sizes_of(analysis, fill, STRUCTURE_GENERAL);
    analysis->symmetric = lu_sizes_of(analysis, fill, structure);
    analysis->structure = symmetric ? structure : STRUCTURE_SYMMETRIC;
    if (!symmetric)
        *analysis = analysis_unsymmetric(*analysis);
}

static void estimate_qr(struct analysis *analysis, struct fill fill)
{
    struct qr_sizes *qr = &analysis->qr;
    qr->rows = max64(analysis->rows, analysis->cols);
    qr->cols = min64(analysis->rows, analysis->cols);
    qr->nnz = analysis->nnz;
    double order = (double)qr->cols, surplus = (double)(qr->rows - qr->cols), cols = fill.front;
    bool has_core = fill_has_core(&fill), is_tall = surplus > order / 10;
    /* A tall front is compressed in steps, each of up to three times its columns. */
    double rows = fmin((is_tall ? 3 : has_core ? 1 : FRONT_MARGIN * 0.7) * cols, cols + surplus);
    qr->room = (struct front_room){entries((rows + 256) * cols), entries(rows), entries(cols)};
    qr->strip_entries = entries(fmin(128, cols) * cols);
    qr->panel_entries = entries(fmin(128, cols) * (rows + 128));
    qr->fronts = entries(fill.fronts / (is_tall ? 1 : 2));
    qr->r_entries = entries(1.1 * fill.entries + 8 * order);
    /* The length that a surplus row grows to. */
    double length = fill.entries / order + (has_core ? cols / 5 : 0);
    qr->h_entries = entries(1.2 * (double)qr->r_entries + 12 * order + surplus * length);
    analysis->factor_entries = entries(fill.entries);
    analysis->flops = 4 * fill.flops + 2 * surplus * (fill.flops / order + length * length);
    analysis->front_rows = qr->room.rows;
    analysis->front_cols = qr->room.cols;
    analysis->tables_bytes =
        64 * qr->fronts + entries((is_tall ? 8 : 4) * fill.indices) + 4 * (qr->cols + qr->rows);
    analysis->heap_peak_bytes = (analysis->ordering == ORDERING_METIS ? 50 : 20) * analysis->nnz +
                                60 * (qr->rows + qr->cols);
    analysis->heap_last_bytes = analysis->tables_bytes / 8 * 9;

    int largest = (int)min64(ilogb((double)qr->room.entries), SIZE_CLASSES - 2);
    int64_t waiting = entries((has_core && !is_tall ? 0.5 : 1) * rows * cols);
    int64_t small = is_tall ? analysis->nnz / 2 : 0;
    qr->classes[largest] =
        (struct front_class){qr->room, analysis->flops, 4. * (double)qr->r_entries, order};
    for (int size = 0; size < SIZE_CLASSES; size++) {
        qr->waiting_in_memory[size] = small + min64(waiting, (int64_t)4 << size);
        qr->waiting_on_disk[size] = size <= largest ? waiting : 0;
    }
}

void estimate_sizes(struct sparse_model *model, const struct job *job, struct fills fills,
                    enum structure structure, int64_t stretched_rows)
{
    const struct spec *spec = job->spec;
    const struct matrix_info *info = &job->inputs->matrix.info;
    struct analysis *analysis = &model->analysis;
    struct fill fill = fills.by_degree;
    bool dissects =
        spec->params.ordering == ORDERING_METIS ||
        (spec->params.ordering == ORDERING_AUTO &&
         fill_is_worth_dissecting(&fill, spec->job == JOB_LU ? info->nnz : info->nnz / 2));
    model->origin = ANALYSIS_ESTIMATED;
    *analysis = (struct analysis){spec->job,
                                  job->type,
                                  dissects ? ORDERING_METIS : ORDERING_AMD,
                                  job->rows,
                                  job->cols,
                                  info->nnz,
                                  .qr.dense_rows = stretched_rows,
                                  .longest_row = info->max_row_nnz};
    fill.front = fmax(fill.front, 1);
    fill = dissects ? dissected(fill) : fill;
    if (dissects && spec->params.ordering == ORDERING_AUTO && fills.by_levels.flops < fill.flops) {
        fill = fills.by_levels;
        analysis->ordering = ORDERING_LEVELS;
    }
    if (spec->job == JOB_LU)
        estimate_lu(analysis, fill,
                    spec->params.structure
                        ? (enum structure)min64(structure, spec->params.structure)
                        : structure);
    else
        estimate_qr(analysis, fill);
    analysis->flops *= element_is_complex(job->type) ? 4 : 1;
}

/* A band that is no wider than a solid mesh's is a separator. Without one: little fill, and a plane
 * mesh's front, so that such a mesh runs out of core. A job that gets too little asks again, but
 * none gives any back. */
void analysis_guess(struct sparse_model *model, const struct job *job, double width)
{
    const struct matrix_info *info = &job->inputs->matrix.info;
    double order = (double)min64(job->rows, job->cols), nnz = fmax((double)info->nnz, order);
    double row_entries = nnz / (double)max64(job->rows, job->cols);
    bool has_band = job->rows == job->cols && width >= 1 && width < 3 * pow(order, 2. / 3);
    double separator = has_band ? 1.4 * width : row_entries < 3.5 ? 4 : 2 * sqrt(order);
    double front = fmin((job->spec->job == JOB_QR ? 2 : 1) * separator, order);
    double count = has_band ? fmax(nnz / 2 + order, 4 * front * front) : nnz;
    front = 2 * count > order * order ? order : front;
    struct fill fill = {fmin(count, order * (order + 1) / 2), .front = front,
                        order * fmin(1, 4 / row_entries), 3 * order};
    fill.flops = fill.entries * fill.front / 4;
    estimate_sizes(model, job, (struct fills){fill, {.flops = INFINITY}},
                   symmetry_is_declared(job) ? STRUCTURE_SYMMETRIC : STRUCTURE_GENERAL, 0);
}
