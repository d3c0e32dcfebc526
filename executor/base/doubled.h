/* Sums in twice double precision, held as high + low. */
#ifndef MATFIT_BASE_DOUBLED_H
#define MATFIT_BASE_DOUBLED_H

/* Knuth's error-free sum. */
static inline void doubled_add(double *high, double *low, double value)
{
    double sum = *high + value, taken = sum - *high;
    *low += (*high - (sum - taken)) + (value - taken);
    *high = sum;
}

/* Adds another doubled value, and makes `high` the nearest double to the sum. */
static inline void doubled_merge(double *high, double *low, double value, double value_low)
{
    doubled_add(high, low, value);
    double rest = *low + value_low;
    *low = 0;
    doubled_add(high, low, rest);
}

#endif
