/* The fill of a matrix that is too heavy to analyse: that of minimum degree on its pattern, or on
 * two parts of it, from which it is extrapolated as a power of the size. */
#include "jobs/linear/sparse/analysis/fill.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/sparse/analysis/sample.h"
#include "jobs/linear/sparse/ordering/counts.h"
#include "jobs/linear/sparse/ordering/levels.h"
#include "jobs/linear/sparse/qr/stretch.h"

#include <malloc.h>

/* A part is this much of what would fit, since it takes longer to gather. */
#define PART_SHARE 0.35
#define PART_RATIO 8
/* A core that is extrapolated is rough, and no job runs with less than it needs for that. */
#define CORE_MARGIN 1.25
/* So is fill that grows faster than the matrix, and too little sends the factors to disk. */
#define GROWTH_MARGIN 1.12
/* A tree has three, and a plane mesh five. */
#define MOST_PEELED_ROW_ENTRIES 4.5

/* First the pattern and its graph, and then the graph and the ordering's tables. */
static double ordering_bytes(int64_t nodes, int64_t nnz, bool is_symmetric)
{
    return (double)max64(12 * nnz + 16 * nodes,
                         min_degree_bytes(nodes, is_symmetric ? nnz : 2 * nnz));
}

/* The whole, or else all that peeling leaves, or else a part. */
static int take_sample(struct sample *sample, const struct job *job, const char *folder,
                       uint64_t bytes)
{
    const struct source *source = job->inputs->matrix.source;
    int64_t nnz = job->inputs->matrix.info.nnz;
    bool is_lu = job->spec->job == JOB_LU;
    double share = (double)bytes / ordering_bytes(job->rows + (is_lu ? 0 : job->cols), nnz, false);
    if (share < 1 && is_lu && (double)nnz < MOST_PEELED_ROW_ENTRIES * (double)job->rows &&
        bytes_mul(job->rows, PEEL_ROW_BYTES) < bytes) {
        struct peeled peeled;
        int status = peel(&peeled, source);
        bool fits = ordering_bytes(peeled.rows, peeled.nnz, peeled.is_symmetric) < (double)bytes;
        if (!status && fits)
            status = sample_take(sample, source, &peeled);
        free(peeled.numbers);
        if (status || fits)
            return status;
    }
    return share < 1 ? sample_take_part(sample, source, PART_SHARE * share, folder)
                     : sample_take(sample, source, NULL);
}

/* Only where the degree is that of a star in three dimensions. */
static bool count_by_levels(struct graph graph, struct fill *fill)
{
    double degree = (double)graph.starts[graph.nodes] / graph.nodes;
    if (!graph.nodes || degree < 4.5 || degree > 30)
        return true;
    int32_t *places = calloc(graph.nodes, sizeof *places);
    bool had_room = places && dissect_by_levels(graph, places, 1) && fill_of(fill, graph, places);
    free(places);
    return had_room;
}

/* Of the sample's first rows. With the last of them it frees the sample. */
static int count_fill(const struct job *job, struct sample *sample, int64_t rows,
                      struct fills *fills)
{
    struct pattern pattern = {rows, job->rows == job->cols ? rows : 0, sample->starts,
                              sample->columns};
    for (int64_t entry = 0; job->rows != job->cols && entry < sample->starts[rows]; entry++)
        pattern.cols = max64(pattern.cols, sample->columns[entry] + 1);
    struct graph graph;
    bool built = job->spec->job == JOB_LU
                     ? graph_of_sum(&graph, pattern)
                     : graph_of_product(&graph, pattern, job->rows < job->cols);
    if (rows == sample->rows)
        sample_free(sample);
    fills->by_levels.flops = INFINITY;
    if (built && job->spec->job == JOB_LU)
        built = count_by_levels(graph, &fills->by_levels);
    if (!built)
        graph_free(&graph);
    if (built && min_degree(graph, NULL, &fills->by_degree))
        return STATUS_OK;
    return fail_errno(STATUS_SYSTEM, "cannot hold the matrix's graph");
}

static double exponent(double small, double large, double least, double most)
{
    return fmax(least, fmin(most, log(fmax(large, 1) / fmax(small, 1)) / log(PART_RATIO)));
}

/* The largest front is erratic, so it grows as the mean front of an entry does. */
static struct fill extrapolate(struct fill small, struct fill large, double times)
{
    double entries = pow(times, exponent(small.entries, large.entries, 1, 2));
    entries *= fmin(entries / times, GROWTH_MARGIN);
    double front = pow(times, exponent(small.flops / fmax(small.entries, 1),
                                       large.flops / fmax(large.entries, 1), 0, 1));
    return (struct fill){large.entries * entries, large.flops * entries * front,
                         large.front * front,     large.fronts * times,
                         large.indices * times,   large.has_dense_core};
}

/* No ordering needs more than the band, in which a part may not yet have met the sides. */
static struct fill within_band(struct fill fill, double order, double width)
{
    width = fmin(width, order);
    fill.front = fmin(fill.front, fmin(3 * width, order));
    fill.entries = fmin(fill.entries, width * (order - width / 2));
    fill.flops = fmin(fill.flops, fill.entries * fill.front * 2 / 3);
    return fill;
}

/* All else grows in proportion, around one front that holds most of the factor. */
static struct fill around_core(struct fill part, double times, double front)
{
    double entries = fmax(part.entries - part.front * part.front / 2, part.indices / 2);
    double flops = fmax(part.flops - pow(part.front, 3) / 3, entries);
    return (struct fill){entries * times + front * front / 2,
                         flops * times + pow(front, 3) / 3,
                         front,
                         part.fronts * times,
                         part.indices * times,
                         true};
}

/* In a mesh, a part eight times the size has at most half that share. In a random graph the share
 * stays, and the cycles that a part closes, which make its core, grow as its square. */
static struct fill extend_component(const struct job *job, const struct sample *sample,
                                    const struct fill parts[2], const double leaving[2], double nnz,
                                    double rows)
{
    double times = fmax(1, rows / (double)sample->rows);
    bool expands = leaving[1] > 0.3 ||
                   (leaving[1] > fmax(0.01, 0.6 * leaving[0]) && parts[1].entries < 10 * nnz);
    double core = parts[0].front + (parts[1].front - parts[0].front) * times * rows /
                                       (double)job->rows * (double)job->inputs->matrix.info.nnz /
                                       nnz;
    return expands && core > parts[1].front
               ? around_core(parts[1], times, fmin(CORE_MARGIN * core, rows))
               : extrapolate(parts[0], parts[1], times);
}

/* Fill grows faster than the rows only within a component, and among the rows like the part's. */
static struct fill extend_square(const struct job *job, const struct sample *sample,
                                 const struct fill parts[2], const double leaving[2], double nnz)
{
    double order = (double)job->rows, own = (double)sample->rows, alike = sample->alike * order;
    double width = (double)(sample->bandwidth + sample->dense_rows + 1);
    double largest = fmin(alike, sample->largest_component);
    double mean = fmax(own, fmin(largest, sample->mean_component / sample->alike));
    struct fill fill = extend_component(job, sample, parts, leaving, nnz, mean);
    double copies = fmax(1, alike / mean), others = sample->others * order / own * PART_RATIO;
    fill.entries = fmax(order, copies * fill.entries + others * parts[0].entries);
    fill.flops = copies * fill.flops + others * parts[0].flops;
    fill.front = extend_component(job, sample, parts, leaving, nnz, largest).front;
    fill.fronts *= order / mean;
    fill.indices *= order / mean;
    /* A periodic mesh takes a second cut, which no part shows. */
    double cut = (double)sample->wrapping_rows;
    if (cut < 2 * fill.front && !fill_has_core(&fill))
        fill_add_front(&fill, cut, fill.front);
    return within_band(fill, order, job->spec->job == JOB_QR ? 2 * width : width);
}

/* The columns that a part shares with the rest are a separator. */
static struct fill extend_rectangular(const struct job *job, const struct sample *sample,
                                      const struct fill parts[2])
{
    double order = (double)min64(job->rows, job->cols);
    double times = (double)job->rows / (double)sample->rows;
    double shared = job->rows > job->cols ? (double)sample->shared_cols : order;
    struct fill fill = extrapolate(parts[0], parts[1], times);
    if (fill_has_core(&parts[1]))
        fill = around_core(parts[1], times, fmax(parts[1].front, fmin(fill.front, shared)));
    return within_band(fill, order, fmax(parts[1].front, shared));
}

static void add_leaves(struct fill *fill, double count)
{
    *fill =
        (struct fill){fill->entries + 2 * count, fill->flops + 2 * count,   fmax(fill->front, 2),
                      fill->fronts + count,      fill->indices + 2 * count, fill->has_dense_core};
}

static int find_fill(const struct job *job, struct sample *sample, struct fills *fills)
{
    struct fills small, large;
    int64_t rows[] = {sample->rows / PART_RATIO, sample->rows};
    if (sample->rows + sample->peeled_rows == job->rows) {
        TRY(count_fill(job, sample, sample->rows, fills));
        add_leaves(&fills->by_degree, (double)sample->peeled_rows);
        add_leaves(&fills->by_levels, (double)sample->peeled_rows);
        return STATUS_OK;
    }
    if (rows[0] < 100)
        return fail(STATUS_NO_FIT, "no room to survey the matrix");
    double leaving[] = {sample_leaving_share(sample, rows[0]),
                        sample_leaving_share(sample, rows[1])};
    double nnz = (double)max64(sample->starts[sample->rows], 1);
    TRY(count_fill(job, sample, rows[0], &small));
    TRY(count_fill(job, sample, rows[1], &large));
    struct fill parts[] = {small.by_degree, large.by_degree};
    fills->by_degree = job->rows == job->cols ? extend_square(job, sample, parts, leaving, nnz)
                                              : extend_rectangular(job, sample, parts);
    if (isfinite(small.by_levels.flops + large.by_levels.flops) &&
        !fill_has_core(&fills->by_degree))
        fills->by_levels = extend_square(
            job, sample, (struct fill[]){small.by_levels, large.by_levels}, leaving, nnz);
    else
        fills->by_levels.flops = INFINITY;
    return STATUS_OK;
}

int analysis_survey(struct sparse_model *model, const struct job *job, const char *folder,
                    uint64_t bytes)
{
    const struct source *source = job->inputs->matrix.source;
    struct sample sample = {0};
    struct fills fills = {0};
    if (bytes_mul(source->info.max_row_nnz, 4 + element_size(double_of(job->type))) > bytes * 3 / 4)
        return fail(STATUS_NO_FIT, "no room to survey the matrix");
    /* A fixed threshold, so that what is freed goes back to the system. */
    mallopt(M_MMAP_THRESHOLD, 128 * KIB);
    int status = take_sample(&sample, job, folder, bytes);
    if (!status)
        status = find_fill(job, &sample, &fills);
    sample_free(&sample);
    TRY(status);
    int64_t longest = source->info.max_row_nnz;
    bool has_dense_rows = job->spec->job == JOB_QR && job->rows >= job->cols && sample.dense_rows;
    bool stretches = has_dense_rows && is_worth_stretching(sample.dense_rows, longest);
    if (has_dense_rows && !stretches) {
        struct fill fill = fills.by_degree;
        double front = fmax(fill.front, (double)min64(sample.dense_entries, job->cols));
        fills.by_degree = (struct fill){fmax(fill.entries, front * front / 2),
                                        fmax(fill.flops, pow(front, 3) / 3),
                                        front,
                                        fill.fronts,
                                        fill.indices,
                                        true};
    }
    enum structure structure = sample.asymmetry                     ? STRUCTURE_GENERAL
                               : sample.positive_pivots < job->rows ? STRUCTURE_SYMMETRIC
                                                                    : STRUCTURE_POSITIVE_DEFINITE;
    estimate_sizes(model, job, fills, structure, stretches ? sample.dense_rows : 0);
    return STATUS_OK;
}
