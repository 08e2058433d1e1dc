/* analyze/diff/noise.c: Welch's t-test. */
#include "analyze/diff/noise.h"

#include "base/status.h"

#include <math.h>
#include <stddef.h>

/* The 97.5th percentile of Student's distribution. */
static double t_quantile(double freedom)
{
    static const double few[] = {12.706, 4.303, 3.182, 2.776, 2.571};
    const double z = 1.959964;
    size_t whole = (size_t)fmax(freedom, 1);

    /* Its logarithm is nearly linear in the inverse of the degrees of freedom. */
    if (whole < RS_COUNT(few)) {
        double part = fmax(1 - (double)whole / freedom, 0) * (double)(whole + 1);

        return few[whole - 1] * pow(few[whole] / few[whole - 1], part);
    }
    /* The Cornish-Fisher expansion. */
    return z + 2.37227 / freedom + 2.8225 / pow(freedom, 2) + 2.5558 / pow(freedom, 3);
}

static double variance_of(struct rs_step_series series)
{
    return fmax(series.squares - series.sum * series.sum / series.count, 0) / (series.count - 1);
}

double rs_noise_between(struct rs_step_series a, struct rs_step_series b)
{
    if (a.count < 1 || b.count < 1 || a.count + b.count < 3)
        return NAN;
    if (a.count < 2 || b.count < 2) {
        struct rs_step_series many = a.count < 2 ? b : a;

        return t_quantile(many.count - 1) * sqrt(variance_of(many) * (1 + 1 / many.count));
    }

    double of_a = variance_of(a) / a.count, of_b = variance_of(b) / b.count, both = of_a + of_b;
    if (both == 0)
        return 0;
    return t_quantile(both * both / (of_a * of_a / (a.count - 1) + of_b * of_b / (b.count - 1))) *
           sqrt(both);
}
