#include "backend/least_norm.h"

#include "backend/cpu/blas.h"

void dgelsd_(count_in, count_in, count_in, void *, count_in, void *, count_in, double *,
             const double *, int *, void *, count_in, int *, int *);
void zgelsd_(count_in, count_in, count_in, void *, count_in, void *, count_in, double *,
             const double *, int *, void *, count_in, double *, int *, int *);

__attribute__((visibility("default"))) least_norm_routine matfit_least_norm;

int matfit_least_norm(struct view a, struct view b, double rcond, double *values, void *work)
{
    int64_t entries = least_norm_entries(a.rows, b.cols);
    double *after = (double *)((char *)work + entries * element_size(a.type));
    int rank = 0, info = 0;
    if (element_is_complex(a.type))
        zgelsd_(COUNT(a.rows), COUNT(a.cols), COUNT(b.cols), MATRIX(a), MATRIX(b), values, &rcond,
                &rank, work, COUNT(entries), after, (int *)(after + entries), &info);
    else
        dgelsd_(COUNT(a.rows), COUNT(a.cols), COUNT(b.cols), MATRIX(a), MATRIX(b), values, &rcond,
                &rank, work, COUNT(entries), (int *)after, &info);
    return info ? -1 : rank;
}
