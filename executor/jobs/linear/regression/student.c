/* The two tails are I_x(freedom / 2, 1 / 2), the regularized incomplete beta function at
 * x = freedom / (freedom + t^2). Long doubles cover what cancels when there are billions of rows.
 */
#include "jobs/linear/regression/student.h"

#include <math.h>

enum { MOST_TERMS = 1 << 22 };

/* 1 + d1 / (1 + d2 / (1 + ...)) of DLMF 8.17.22, by Lentz's method. */
static long double fraction(long double a, long double b, long double x)
{
    long double value = 1, above = 1, below = 0;
    for (int term = 1; term < MOST_TERMS; term++) {
        int m = term / 2;
        long double d =
            x * (term % 2 ? -(a + m) * (a + b + m) : m * (b - m)) / ((a + term - 1) * (a + term));
        below = 1 / (1 + d * below);
        above = 1 + d / above;
        value *= above * below;
        if (term % 2 && fabsl(above * below - 1) < 1e-17L)
            break;
    }
    return value;
}

double student_tails(double t, double freedom)
{
    if (t == 0 || !isfinite(t))
        return t == 0 ? 1 : isinf(t) ? 0 : NAN;
    long double a = freedom / 2, b = 0.5, odds = (long double)t * t / freedom, x = 1 / (1 + odds);
    long double front =
        expl(lgammal(a + b) - lgammal(a) - lgammal(b) + b * logl(odds) - (a + b) * log1pl(odds));
    if (x < (a + 1) / (a + b + 2))
        return (double)(front / a / fraction(a, b, x));
    return (double)(1 - front / b / fraction(b, a, odds * x));
}
