/* ScaLAPACK ships no C header. Its routines differ between element types only in their names. */
#include "base/status.h"
#include "jobs/linear/dense/scalapack/library.h"

#include <complex.h>

void Cblacs_get(int context, int what, int *value);
void Cblacs_gridinit(int *context, const char *order, int rows, int cols);
void Cblacs_gridexit(int context);

/* A matrix argument: its entries, the first row and column from 1, and its descriptor. */
#define MATRIX void *, const int *, const int *, const int *
/* Fortran passes the length of each text argument after the others. */
typedef void gemr2d(const int *, const int *, MATRIX, MATRIX, const int *);
typedef void getrf(const int *, const int *, MATRIX, int *, int *);
typedef void getrs(const char *, const int *, const int *, MATRIX, int *, MATRIX, int *, size_t);
typedef void potrf(const char *, const int *, MATRIX, int *, size_t);
typedef void potrs(const char *, const int *, const int *, MATRIX, MATRIX, int *, size_t);
typedef void geqrf(const int *, const int *, MATRIX, void *, void *, const int *, int *);
typedef void ormqr(const char *, const char *, const int *, const int *, const int *, MATRIX,
                   void *, MATRIX, void *, const int *, int *, size_t, size_t);
typedef void trsm(const char *, const char *, const char *, const char *, const int *, const int *,
                  const void *, MATRIX, MATRIX);

gemr2d psgemr2d_, pdgemr2d_, pcgemr2d_, pzgemr2d_;
getrf psgetrf_, pdgetrf_, pcgetrf_, pzgetrf_;
getrs psgetrs_, pdgetrs_, pcgetrs_, pzgetrs_;
potrf pspotrf_, pdpotrf_, pcpotrf_, pzpotrf_;
potrs pspotrs_, pdpotrs_, pcpotrs_, pzpotrs_;
geqrf psgeqrf_, pdgeqrf_, pcgeqrf_, pzgeqrf_;
ormqr psormqr_, pdormqr_, pcunmqr_, pzunmqr_;
trsm pstrsm_, pdtrsm_, pctrsm_, pztrsm_;

static const struct {
    gemr2d *gemr2d;
    getrf *getrf;
    getrs *getrs;
    geqrf *geqrf;
    ormqr *ormqr;
    trsm *trsm;
    potrf *potrf;
    potrs *potrs;
} ROUTINES[] = {
    [REAL32] = {psgemr2d_, psgetrf_, psgetrs_, psgeqrf_, psormqr_, pstrsm_, pspotrf_, pspotrs_},
    [REAL64] = {pdgemr2d_, pdgetrf_, pdgetrs_, pdgeqrf_, pdormqr_, pdtrsm_, pdpotrf_, pdpotrs_},
    [COMPLEX64] = {pcgemr2d_, pcgetrf_, pcgetrs_, pcgeqrf_, pcunmqr_, pctrsm_, pcpotrf_, pcpotrs_},
    [COMPLEX128] = {pzgemr2d_, pzgetrf_, pzgetrs_, pzgeqrf_, pzunmqr_, pztrsm_, pzpotrf_,
                    pzpotrs_}};

static const int FIRST = 1;

#define DESCRIPTOR(a)                                                                              \
    (const int[])                                                                                  \
    {                                                                                              \
        1, (a).grid->context, (a).rows, (a).cols, (a).block_rows, (a).block_cols, 0, 0,            \
            (int)(a).local.stride                                                                  \
    }
#define WHOLE(a) (a).local.data, &FIRST, &FIRST, DESCRIPTOR(a)

static const char *letter_of(enum transform op, enum element type)
{
    return op == PLAIN ? "N" : element_is_complex(type) ? "C" : "T";
}

static int checked(int info, const char *routine)
{
    return info < 0 ? fail(STATUS_SYSTEM, "ScaLAPACK's %s refused argument %d", routine, -info)
                    : STATUS_OK;
}

static void open_grid(struct grid *grid)
{
    Cblacs_get(-1, 0, &grid->context);
    Cblacs_gridinit(&grid->context, "Row", grid->rows, grid->cols);
}

static void close_grid(struct grid *grid)
{
    Cblacs_gridexit(grid->context);
}

static void copy(struct spread to, int row, int col, struct spread from)
{
    ROUTINES[to.local.type].gemr2d(&from.rows, &from.cols, WHOLE(from), to.local.data,
                                   &(int){row + 1}, &(int){col + 1}, DESCRIPTOR(to),
                                   &to.grid->context);
}

static int factor(const struct spread_factors *factors)
{
    struct spread a = factors->matrix;
    int info;
    if (factors->shape.method->is_unitary) {
        ROUTINES[a.local.type].geqrf(&a.rows, &a.cols, WHOLE(a), factors->tau, factors->work.data,
                                     &(int){(int)factors->work.rows}, &info);
        return checked(info, "geqrf");
    }
    if (factors->shape.method->is_hermitian) {
        ROUTINES[a.local.type].potrf("L", &a.rows, WHOLE(a), &info, 1);
        return info > 0 ? STATUS_UNSTABLE : checked(info, "potrf");
    }
    ROUTINES[a.local.type].getrf(&a.rows, &a.cols, WHOLE(a), factors->pivots, &info);
    return checked(info, "getrf");
}

static int apply_q(const struct spread_factors *factors, enum transform op, struct spread b)
{
    struct spread a = factors->matrix;
    int info;
    ROUTINES[a.local.type].ormqr("L", letter_of(op, a.local.type), &b.rows, &b.cols, &a.cols,
                                 WHOLE(a), factors->tau, WHOLE(b), factors->work.data,
                                 &(int){(int)factors->work.rows}, &info, 1, 1);
    return checked(info, "ormqr");
}

static int solve_qr(const struct spread_factors *factors, enum part part, enum transform op,
                    struct spread b)
{
    static const double complex double_one = 1;
    static const float complex single_one = 1;
    struct spread a = factors->matrix;
    const void *one = element_is_double(a.local.type) ? (const void *)&double_one : &single_one;
    if (part & PART_LOWER && op == PLAIN)
        TRY(apply_q(factors, ADJOINT, b));
    if (part & PART_UPPER)
        ROUTINES[a.local.type].trsm("L", "U", letter_of(op, a.local.type), "N", &b.rows, &b.cols,
                                    one, WHOLE(a), WHOLE(b));
    return part & PART_LOWER && op == ADJOINT ? apply_q(factors, PLAIN, b) : STATUS_OK;
}

static int solve(const struct spread_factors *factors, enum part part, enum transform op,
                 struct spread b)
{
    struct spread a = factors->matrix;
    int info;
    if (factors->shape.method->is_unitary)
        return solve_qr(factors, part, op, b);
    if (factors->shape.method->is_hermitian) {
        ROUTINES[a.local.type].potrs("L", &b.rows, &b.cols, WHOLE(a), WHOLE(b), &info, 1);
        return checked(info, "potrs");
    }
    ROUTINES[a.local.type].getrs(letter_of(op, a.local.type), &b.rows, &b.cols, WHOLE(a),
                                 factors->pivots, WHOLE(b), &info, 1);
    return checked(info, "getrs");
}

const struct scalapack matfit_scalapack = {open_grid, close_grid, copy, factor, solve};
