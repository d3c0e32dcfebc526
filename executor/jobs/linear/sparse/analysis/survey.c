/* The fill of a matrix that is too heavy to analyse: that of minimum degree on its pattern, or on
 * two parts of it, from which it is extrapolated as a power of the size. */
#include "jobs/linear/sparse/analysis/fill.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/sparse/analysis/sample.h"
#include "jobs/linear/sparse/qr/stretch.h"

#include <malloc.h>

/* A part is this much of what would fit, since it takes longer to gather. */
#define PART_SHARE 0.35
#define PART_RATIO 8

static double whole_bytes(const struct job *job)
{
    int64_t nodes = job->rows + (job->spec->job == JOB_QR ? job->cols : 0);
    int64_t nnz = job->inputs->matrix.info.nnz;
    /* First the pattern and its graph, and then the graph and the ordering's tables. */
    return (double)max64(12 * nnz + 16 * nodes, min_degree_bytes(nodes, 2 * nnz));
}

/* Of the sample's first rows. With the last of them it frees the sample. */
static int count_fill(const struct job *job, struct sample *sample, int64_t rows, struct fill *fill)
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
    if (!built)
        graph_free(&graph);
    if (built && min_degree(graph, NULL, fill))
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

static int find_fill(const struct job *job, struct sample *sample, struct fill *fill)
{
    struct fill small;
    if (sample->rows == job->rows)
        return count_fill(job, sample, sample->rows, fill);
    if (sample->rows < 100 * (int64_t)PART_RATIO)
        return fail(STATUS_NO_FIT, "no room to survey the matrix");
    TRY(count_fill(job, sample, sample->rows / PART_RATIO, &small));
    TRY(count_fill(job, sample, sample->rows, fill));
    double order = (double)min64(job->rows, job->cols);
    double width = (double)(sample->bandwidth + sample->dense_rows + 1);
    *fill = within_band(extrapolate(small, *fill, (double)job->rows / (double)sample->rows), order,
                        job->rows != job->cols     ? order
                        : job->spec->job == JOB_QR ? 2 * width
                                                   : width);
    return STATUS_OK;
}

int analysis_survey(struct sparse_model *model, const struct job *job, const char *folder,
                    uint64_t bytes)
{
    const struct source *source = job->inputs->matrix.source;
    double share = (double)bytes / whole_bytes(job);
    struct sample sample;
    struct fill fill = {0};
    if (bytes_mul(source->info.max_row_nnz, 4 + element_size(double_of(job->type))) > bytes * 3 / 4)
        return fail(STATUS_NO_FIT, "no room to survey the matrix");
    /* A fixed threshold, so that what is freed goes back to the system. */
    mallopt(M_MMAP_THRESHOLD, 128 * KIB);
    int status = sample_take(&sample, source, share < 1 ? PART_SHARE * share : 1, folder);
    if (!status)
        status = find_fill(job, &sample, &fill);
    sample_free(&sample);
    TRY(status);
    int64_t longest = source->info.max_row_nnz;
    bool has_dense_rows = job->spec->job == JOB_QR && job->rows >= job->cols && sample.dense_rows;
    bool stretches = has_dense_rows && is_worth_stretching(sample.dense_rows, longest);
    if (has_dense_rows && !stretches) {
        double front = fmax(fill.front, (double)min64(sample.dense_entries, job->cols));
        fill = (struct fill){fmax(fill.entries, front * front / 2),
                             fmax(fill.flops, pow(front, 3) / 3),
                             front,
                             fill.fronts,
                             fill.indices,
                             true};
    }
    estimate_sizes(model, job, fill, !sample.asymmetry, stretches ? sample.dense_rows : 0);
    return STATUS_OK;
}
