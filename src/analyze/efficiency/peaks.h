/* analyze/efficiency/peaks.h: a device's peak rates, with the user's own from --peak. */
#ifndef RS_ANALYZE_EFFICIENCY_PEAKS_H
#define RS_ANALYZE_EFFICIENCY_PEAKS_H

#include "base/settings.h"
#include "model/rank.h"

#define RS_PEAK_OPTION                                                               \
    {                                                                                \
        "peak", "RATES",                                                             \
            "a device's peaks, as in bf16=989,gbps=3350 or 'H100:bf16=800'; may be " \
            "repeated"                                                               \
    }

enum rs_status rs_peaks_check(const struct rs_settings *settings, struct rs_error *error);

struct rs_rated_device {
    int32_t number;     /* RS_NONE for the host */
    const char *name;   /* NULL if it is unknown */
    int32_t processors; /* or 0 */
    struct rs_peaks peaks;
};

struct rs_rated_device rs_peaks_rate(const struct rs_rank *rank, int32_t device,
                                     const struct rs_settings *settings);

/* What MFU is stated against where no shapes tell the type: 16 bits as is common, or else a type
 * that has a peak. Unknown if none has. */
enum rs_precision rs_peaks_usual_precision(const struct rs_peaks *peaks);

#endif
