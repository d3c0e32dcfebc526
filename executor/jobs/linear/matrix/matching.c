/* Caps from a matching of largest product, by Bertsekas's auction (1988). Each column bids for the
 * row where its entry is largest, and a row that several want is scaled down until one is left. So
 * only matched rows are capped, each is the largest in its own column, and none depends on the
 * others unless their values cancel. Rows are the lines of the long side. */
#include "jobs/linear/matrix/scaling.h"

#include "base/sizes.h"
#include "base/status.h"
#include "jobs/linear/matrix/entries.h"

#include <stdlib.h>

/* An entry's key is its exponent, made positive, and then its row. The largest key thus names the
 * same row on every node. Each column counts the rows from a start of its own, so that columns with
 * equal entries want different rows. */
#define ROWS 0x1p40
enum { EXPONENT_BIAS = 1 + DBL_MANT_DIG - DBL_MIN_EXP, MOST_SHIFT = 1 - DBL_MIN_EXP };

/* A price may rise by only a bit each pass. Past both limits, the prices stay as they are. */
enum { FEW_PASSES = 128 };
#define MOST_ENTRIES 0x1p30
/* Sorting a bid takes as long as seeing so many entries. */
enum { ENTRIES_PER_BID = 64 };

/* All doubles, for ranks_max. */
struct bid {
    double col, row;
    double own, other; /* the keys of its entry in that row, and of its largest other; 0 for none */
    double shift;      /* the row is scaled by 2^-shift; only the column that won it knows */
};
_Static_assert(sizeof(struct bid) + 2 * sizeof(void *) == BID_DOUBLES * sizeof(double),
               "scaler_take counts a bid, and the pointers that qsort takes for it");

struct auction {
    struct bid *bids;
    bool wide;
    int64_t rows, cols, stride; /* that is rows / cols */
    double entries;             /* seen by this node, in all passes */
};

/* From a row to its place in a column's keys, and back. */
static inline int64_t place_of(const struct auction *auction, int64_t col, int64_t row)
{
    int64_t place = col * auction->stride - row - 1;
    return place < 0 ? place + auction->rows : place;
}

static void note_entry(void *context, int64_t row, int64_t col, double size)
{
    struct auction *auction = context;
    int64_t line = auction->wide ? col : row, bidder = auction->wide ? row : col;
    struct bid *bid = &auction->bids[bidder];
    double key =
        (exponent_of(size) + EXPONENT_BIAS) * ROWS + (double)place_of(auction, bidder, line);
    if ((double)line == bid->row)
        bid->own = key;
    else if (key > bid->other)
        bid->other = key;
    auction->entries++;
}

/* The bits by which its row may fall before the column prefers another. */
static double margin_of(const struct bid *bid)
{
    return floor(bid->own / ROWS) - floor(bid->other / ROWS);
}

static int by_col(const void *one, const void *other)
{
    const struct bid *a = one, *b = other;
    return (a->col > b->col) - (a->col < b->col);
}

static int by_row_and_margin(const void *one, const void *other)
{
    const struct bid *a = one, *b = other;
    double order = a->row != b->row ? a->row - b->row : margin_of(b) - margin_of(a);
    return order != 0 ? (order > 0) - (order < 0) : by_col(one, other);
}

/* Gives each row to its highest bidder, at just over the second's bid, and sends the rest on. The
 * winners stay in the order of their rows. Returns whether to go on. */
static bool award_rows(const struct auction *auction)
{
    struct bid *bids = auction->bids;
    int64_t count = auction->cols;
    bool has_moved = false;
    struct bid *winner = NULL;
    qsort(bids, count, sizeof *bids, by_row_and_margin);
    for (struct bid *bid = bids; bid < bids + count; bid++) {
        if (bid->row >= 0 && !(winner && winner->row == bid->row)) {
            winner = bid;
            continue;
        }
        if (winner)
            winner->shift += bid->shift + (bid == winner + 1 ? fmax(0, margin_of(bid) + 1) : 0);
        bid->row = (double)place_of(auction, (int64_t)bid->col, (int64_t)fmod(bid->other, ROWS));
        bid->shift = 0;
        /* No matching exists: more columns want these rows than there are rows. */
        if (bid->other == 0 || (winner && winner->shift > MOST_SHIFT))
            return false;
        has_moved = true;
    }
    return has_moved;
}

/* Scales the rows that were won, each by `headroom` bits less than its price. Returns whether any
 * is then capped. */
static bool set_scales(struct scaler *scaler, int64_t count, int headroom)
{
    struct scaling *scaling = scaler->matrix->scaling;
    struct share own = scaler->matrix->own_rows;
    double *scales = scaling_long_scales(scaling);
    bool has_caps = false;
    scaling->capped_count = 0;
    for (const struct bid *bid = scaler->bids; bid < scaler->bids + count; bid++) {
        int64_t row = (int64_t)bid->row;
        double scale = ldexp(1, -(int)fmax(0, fmin(bid->shift - headroom, MOST_SHIFT)));
        has_caps |= scale < 1;
        if (scales && bid->shift > 0)
            scales[row] = scale;
        else if (scale < 1 && row >= own.first && row < own.first + own.count)
            scaling->capped[scaling->capped_count++] = (struct capped_row){row, scale};
    }
    scaling->version++;
    return has_caps;
}

int scaler_match(struct scaler *scaler, int headroom)
{
    struct linear_operator *matrix = scaler->matrix;
    struct scaling *scaling = matrix->scaling;
    struct bid *bids = scaler->bids;
    int64_t count = min64(scaling->rows, scaling->cols);
    struct auction auction = {bids, scaling->rows < scaling->cols,
                              max64(scaling->rows, scaling->cols), .cols = count};
    auction.stride = auction.rows / count;
    for (int64_t col = 0; col < count; col++)
        bids[col] = (struct bid){(double)col, .row = -1};
    for (int pass = 1, goes_on = true; goes_on; pass++) {
        qsort(bids, count, sizeof *bids, by_col);
        for (int64_t col = 0; col < count; col++)
            bids[col].own = bids[col].other = 0;
        FOR_EACH_BAND(band, matrix)
        TRY(visit_band(matrix, band, note_entry, &auction));
        TRY(ranks_max(matrix->ranks, &bids->col, count * sizeof *bids / sizeof(double)));
        auction.entries += (double)count * ENTRIES_PER_BID;
        TRY(ranks_max(matrix->ranks, &auction.entries, 1));
        goes_on = award_rows(&auction) && (pass < FEW_PASSES || auction.entries < MOST_ENTRIES);
        set_scales(scaler, count, 0);
    }
    scaling->cap_tag = set_scales(scaler, count, headroom) ? MATCHED_TAG : 0;
    return STATUS_OK;
}
