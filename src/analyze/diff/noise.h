/* analyze/diff/noise.h: how far apart two means may be by chance. */
#ifndef RS_ANALYZE_DIFF_NOISE_H
#define RS_ANALYZE_DIFF_NOISE_H

/* A quantity over some steps. */
struct rs_step_series {
    double count, sum, squares;
};

static inline void rs_step_series_add(struct rs_step_series *series, double value)
{
    series->count++;
    series->sum += value;
    series->squares += value * value;
}

/* Half the 95% confidence interval of the difference of the means, by Welch's test. A side of one
 * step is taken to vary like the other. NaN if neither has two. */
double rs_noise_between(struct rs_step_series a, struct rs_step_series b);

#endif
