/* analyze/efficiency/peaks.c: applies --peak to the rates that the reader gave a device. */
#include "analyze/efficiency/peaks.h"

#include <stdio.h>

static enum rs_status take_rate(struct rs_bytes text, struct rs_error *error,
                                struct rs_peaks *peaks)
{
    enum {
        MILLIONTHS = 6
    };
    struct rs_bytes key;

    rs_bytes_split(&text, '=', &key);
    key = rs_bytes_trim(key);

    double *rate = rs_bytes_is_nocase(key, "gbps") ? &peaks->gbps : NULL;
    for (enum rs_precision precision = 1; precision < RS_PRECISIONS; precision++)
        if (rs_bytes_is_nocase(key, rs_precision_name(precision)))
            rate = &peaks->tflops[precision];
    if (!rate)
        return rs_fail(error, RS_BAD_USAGE,
                       "--peak: '%.*s' is none of fp64, fp32, tf32, fp16, bf16, fp8, int8, fp4 and "
                       "gbps; write as in bf16=989,gbps=3350",
                       (int)rs_utf8_fit(key, 40), key.data);

    int64_t millionths = rs_parse_decimal(rs_bytes_trim(text), MILLIONTHS);
    if (millionths <= 0)
        return rs_fail(error, RS_BAD_USAGE, "--peak: %.*s needs a positive number, of %s",
                       (int)key.size, key.data, rate == &peaks->gbps ? "GB/s" : "TFLOP/s");
    *rate = (double)millionths / rs_power_of_ten(MILLIONTHS);
    return RS_OK;
}

/* With a NULL name, every setting applies. */
static enum rs_status apply(const struct rs_settings *settings, const char *device_name,
                            struct rs_error *error, struct rs_peaks *peaks)
{
    enum rs_status status = RS_OK;
    size_t position = 0;

    for (const char *text;
         status == RS_OK && (text = rs_settings_next(settings, "peak", &position));) {
        const char *colon = strrchr(text, ':');
        struct rs_bytes rest = rs_bytes_of(colon ? colon + 1 : text), rate = rest;
        char filter[128] = "*";

        if (colon)
            snprintf(filter, sizeof filter, "%.*s", (int)(colon - text), text);
        if (device_name && !rs_name_matches(filter, device_name))
            continue;
        do {
            rs_bytes_split(&rest, ',', &rate);
            status = take_rate(rate, error, peaks);
        } while (status == RS_OK && rest.size > 0);
    }
    return status;
}

enum rs_status rs_peaks_check(const struct rs_settings *settings, struct rs_error *error)
{
    return apply(settings, NULL, error, &(struct rs_peaks){0});
}

struct rs_rated_device rs_peaks_rate(const struct rs_rank *rank, int32_t device,
                                     const struct rs_settings *settings)
{
    struct rs_rated_device rated = {device};
    struct rs_error checked_before;

    for (size_t i = 0; i < rank->devices.count; i++) {
        if (rank->devices.items[i].number == device) {
            rated.name = rs_rank_text(rank, rank->devices.items[i].name);
            rated.processors = rank->devices.items[i].processors;
        }
    }
    for (size_t i = 0; i < rank->ratings.count; i++)
        if (rank->ratings.items[i].device == device)
            rated.peaks = rank->ratings.items[i].peaks;
    apply(settings, rated.name ? rated.name : "", &checked_before, &rated.peaks);
    return rated;
}

enum rs_precision rs_peaks_usual_precision(const struct rs_peaks *peaks)
{
    static const enum rs_precision commonest_first[] = {
        RS_PRECISION_BF16, RS_PRECISION_FP16, RS_PRECISION_FP32, RS_PRECISION_TF32,
        RS_PRECISION_FP8,  RS_PRECISION_FP64, RS_PRECISION_INT8, RS_PRECISION_FP4,
    };

    for (size_t i = 0; i < RS_COUNT(commonest_first); i++)
        if (peaks->tflops[commonest_first[i]] > 0)
            return commonest_first[i];
    return RS_PRECISION_UNKNOWN;
}
