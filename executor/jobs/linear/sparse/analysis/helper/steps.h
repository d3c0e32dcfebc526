/* The steps of QR's analysis. Every matrix here is a pattern from helper_allocate. */
#ifndef MATFIT_JOBS_LINEAR_SPARSE_ANALYSIS_HELPER_STEPS_H
#define MATFIT_JOBS_LINEAR_SPARSE_ANALYSIS_HELPER_STEPS_H

#include "jobs/linear/sparse/csr.h"
#include "jobs/linear/sparse/helper/helper.h"
#include "jobs/linear/sparse/qr/tables.h"

struct csr pattern_new(int64_t rows, int64_t cols, int64_t nnz);
struct csr pattern_transposed(const struct csr *matrix);
void pattern_free(struct csr *matrix);

/* The elimination tree of M'M, postordered. All but `places` is indexed by place. */
struct column_tree {
    enum ordering ordering;
    int32_t *places;
    int32_t *parents; /* -1 for a root */
    int32_t *counts;  /* the entries in each row of R */
    double work;      /* the sum of their squares */
};

/* Consumes `places`, and reorders it without changing the fill. */
struct column_tree tree_build(const struct csr *matrix, const struct csr *transposed,
                              int32_t *places);
void tree_free(struct column_tree *tree);
int32_t *subtree_sizes(const int32_t *parents, int64_t order);

/* Rows chained by the place of their first column; -1 ends a chain. */
struct row_chains {
    int32_t *heads, *next;
};

struct row_chains chain_rows(const struct csr *matrix, const int32_t *places);
void chains_free(struct row_chains *chains);

/* The tree of the best ordering, or of the one asked for. */
struct column_tree order_columns(const struct csr *matrix, enum ordering asked);

/* Fills the tables' fronts, columns, rows and stairs, and counts the fronts. */
void build_fronts(struct qr_tables *tables, struct qr_sizes *sizes, const struct csr *matrix,
                  const struct column_tree *tree);

/* Lays out the factors, forms the groups, and sums up what a plan needs. */
void tally_fronts(struct qr_tables *tables, struct analysis *analysis);

#endif
