#include "jobs/linear/sparse/mumps/mumps.h"

#include <cmumps_c.h>
#include <dmumps_c.h>
#include <math.h>
#include <smumps_c.h>
#include <string.h>
#include <zmumps_c.h>

enum {
    WORLD_COMMUNICATOR = -987654,
    GIVEN_ORDERING = 1,
    DISTRIBUTED_ENTRIES = 3,
    COLUMN_COUNTS = 2
};

/* Cholesky delays no pivots, for which MUMPS would add a fifth to its workspace. */
enum { DEFINITE_SPARE_PERCENT = 5 };

/* A complex instance differs from the real one of its precision only in what its pointers point
 * to, so the fields are reached through the real ones. */
static union {
    SMUMPS_STRUC_C s;
    DMUMPS_STRUC_C d;
    CMUMPS_STRUC_C c;
    ZMUMPS_STRUC_C z;
} instance;
static enum element element;

#define GET(field) (element_is_double(element) ? instance.d.field : instance.s.field)
#define SET(field, value)                                                                          \
    (element_is_double(element) ? (void)(instance.d.field = (value))                               \
                                : (void)(instance.s.field = (value)))

int mumps_run(enum mumps_job job)
{
    SET(job, job);
    if (element == REAL32)
        smumps_c(&instance.s);
    else if (element == REAL64)
        dmumps_c(&instance.d);
    else if (element == COMPLEX64)
        cmumps_c(&instance.c);
    else
        zmumps_c(&instance.z);
    return mumps_fact(FACT_ERROR) < 0 ? mumps_fact(FACT_ERROR) : 0;
}

void mumps_begin(const struct analysis_request *shape)
{
    bool is_definite = shape->structure == STRUCTURE_POSITIVE_DEFINITE;
    element = shape->type;
    memset(&instance, 0, sizeof instance);
    SET(par, 1);
    SET(sym, is_definite ? 1 : is_symmetric(shape->structure) ? 2 : 0);
    SET(comm_fortran, WORLD_COMMUNICATOR);
    mumps_run(MUMPS_BEGIN);
    mumps_control(CONTROL_ERROR_STREAM, 0);
    mumps_control(CONTROL_NEWS_STREAM, 0);
    mumps_control(CONTROL_PRINT_LEVEL, 0);
    /* From 5.7, a MUMPS with OpenMP gives each thread subtrees and a workspace of its own. That
     * passes the analysis's figure, and ties saved factors to one count of threads. */
    mumps_control(CONTROL_TREE_THREADS, 0);
    mumps_control(CONTROL_DETERMINANT, 1);
    /* The default takes quadratic time on a random graph. */
    mumps_control(CONTROL_SYMBOLIC_METHOD, COLUMN_COUNTS);
    /* KEEP(250). With column counts a large front starts as a chain, and each of its links would
     * take in as many tiny fronts as the whole should. */
    SET(keep[249], 0);
    /* KEEP(197), from 5.5, merges fronts of a few pivots. Each front costs microseconds in the
     * factoring and in every solve, and as much memory as the zeros that merging stores. */
    SET(keep[196], 1);
    if (is_definite) {
        mumps_control(CONTROL_SCALING, 0);
        mumps_control(CONTROL_SPARE_PERCENT, DEFINITE_SPARE_PERCENT);
    }
    /* MUMPS records its files' paths: relative ones let the folder move. */
    memcpy(GET(ooc_tmpdir), ".", sizeof ".");
    memcpy(GET(ooc_prefix), "factor", sizeof "factor");
    memcpy(GET(save_dir), ".", sizeof ".");
    memcpy(GET(save_prefix), "instance", sizeof "instance");
}

void mumps_control(enum mumps_control control, int value)
{
    SET(icntl[control - 1], value);
}

int mumps_fact(enum mumps_fact fact)
{
    return GET(infog[fact - 1]);
}

struct lu_reply mumps_reply(int error)
{
    bool is_exact = !mumps_fact(FACT_STATIC_PIVOTS);
    return (struct lu_reply){
        error,
        mumps_fact(FACT_DETAIL),
        mumps_fact(FACT_NULL_PIVOTS),
        mumps_fact(FACT_DELAYED_PIVOTS),
        mumps_fact(FACT_NEGATIVE_PIVOTS),
        .mantissa = {is_exact ? GET(rinfog[11]) : 0, is_exact ? GET(rinfog[12]) : 0},
        mumps_fact(FACT_DETERMINANT_EXPONENT)};
}

double mumps_flops(void)
{
    return GET(rinfog[0]) * (element_is_complex(element) ? 4 : 1);
}

/* CNTL(4) is the size to which small pivots are raised; with it set, none is delayed. */
void mumps_use_static_pivots(void)
{
    SET(cntl[3], (float)sqrt(element_epsilon(element)));
}

/* CNTL(3), relative to the norm. Only a pivot that vanished counts: the solver judges small ones,
 * as on every path. MUMPS's default also takes time quadratic in a front's children. */
void mumps_set_null_pivot_size(void)
{
    SET(cntl[2], (float)pow(element_epsilon(element), 2));
}

void mumps_set_matrix(const struct triplets *matrix, int32_t *places)
{
    SET(n, (int)matrix->shape.rows);
    SET(nnz, matrix->shape.nnz);
    SET(irn, matrix->rows);
    SET(jcn, matrix->columns);
    SET(a, matrix->values);
    SET(perm_in, places);
    if (places) {
        mumps_control(CONTROL_ORDERING, GIVEN_ORDERING);
        mumps_control(CONTROL_MATCHING, 0);
    }
}

void mumps_set_share(const struct triplets *share, int32_t *places)
{
    mumps_set_matrix(&(struct triplets){.shape.rows = share->shape.rows}, places);
    mumps_control(CONTROL_DISTRIBUTION, DISTRIBUTED_ENTRIES);
    /* KEEP(39). On a few ranks MUMPS would take 16 times as many, out of the factors' room. */
    SET(keep[38], MUMPS_EXCHANGE_ENTRIES);
    SET(nnz_loc, share->shape.nnz);
    SET(irn_loc, share->rows);
    SET(jcn_loc, share->columns);
    SET(a_loc, share->values);
}

void mumps_set_rhs(struct view rhs)
{
    SET(rhs, rhs.data);
    SET(nrhs, (int)rhs.cols);
    SET(lrhs, (int)rhs.rows);
    mumps_control(CONTROL_RHS_AT_ONCE, (int)rhs.cols);
}

const int32_t *mumps_moved_columns(void)
{
    return GET(uns_perm);
}
