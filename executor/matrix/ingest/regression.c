#include "matrix/ingest/regression.h"

#include "base/sizes.h"
#include "base/status.h"
#include "matrix/fit_view.h"

#include <math.h>

/* Up to so many columns, a table streams past a triangle, whose memory does not grow with the rows.
 */
enum { STREAMED_COLS = 1024 };
/* Up to this order, the triangle of a sparse matrix goes through a dense SVD. */
enum { SVD_ORDER = 4096 };

static struct fit_terms terms_of(const struct spec *spec, const struct matrix_info *info)
{
    const struct spec_params *params = &spec->params;
    struct fit_terms terms = {params->icpt, spec_has_weights(spec), .diagonal = sqrt(params->reg)};
    bool is_small = (spec->matrix.categorical.count && info->cols <= STREAMED_COLS) ||
                    (params->has_rcond && min64(info->rows, info->cols) <= SVD_ORDER);
    terms.dense = info->sparse && (params->method == METHOD_DENSE || (!params->method && is_small));
    /* The sparse factorization finds dependent columns through rows of its own, which start as
     * zero.
     */
    terms.added_rows = params->has_rcond && info->sparse && !terms.dense
                           ? info->cols + terms.intercept
                       : params->reg > 0 ? info->cols
                                         : 0;
    return terms;
}

static int show(struct input *input, struct source **view, const struct source *weights,
                struct fit_terms terms)
{
    input->info = fit_view_info(input->info, terms);
    if (input->source)
        TRY(fit_view_open(view, input->source, weights, terms));
    input->source = *view;
    return STATUS_OK;
}

int inputs_apply_terms(struct inputs *inputs, const struct spec *spec, struct source *views[2])
{
    inputs->given.matrix = inputs->matrix;
    inputs->given.target = inputs->target;
    if (!JOB_INPUTS[spec->job].has_terms || spec->coefficients.present || !inputs->matrix.present)
        return STATUS_OK;
    struct fit_terms terms = terms_of(spec, &inputs->matrix.info);
    bool changes_rows = terms.weighted || terms.added_rows;
    if (changes_rows || terms.intercept || (terms.dense && !spec->params.method))
        TRY(show(&inputs->matrix, &views[0], inputs->weights.source, terms));
    if (changes_rows && inputs->target.present)
        TRY(show(&inputs->target, &views[1], inputs->weights.source,
                 (struct fit_terms){.weighted = terms.weighted, .added_rows = terms.added_rows}));
    return STATUS_OK;
}
