/* read/costs/peaks.c: the dense peak rates of devices, from their makers' data sheets. NVIDIA's
 * headline figures are often for sparse matrices, and twice these. */
#include "base/status.h"
#include "read/costs/costs.h"

#define PEAKS(fp64, fp32, tf32, fp16, bf16, fp8, int8, fp4, gbps) \
    {                                                             \
        {0, fp64, fp32, tf32, fp16, bf16, fp8, int8, fp4}, gbps   \
    }

/* The first pattern that matches a device's name wins. Where each die of a package is a device of
 * its own, the rates are those of one die. */
static const struct {
    const char *pattern;
    struct rs_peaks peaks;
} devices[] = {
    /* clang-format off */
    /* A slice of a device has only a share of its rates. */
    {"* MIG *",               PEAKS(0,    0,     0,     0,      0,      0,    0,    0,     0)},
    /*                              FP64  FP32   TF32   FP16    BF16    FP8   INT8  FP4    GB/s */
    {"*V100-PCIE*",           PEAKS(7,    14,    0,     112,    0,      0,    0,    0,     900)},
    {"*V100-*",               PEAKS(7.8,  15.7,  0,     125,    0,      0,    0,    0,     900)},
    {"Tesla T4*",             PEAKS(0,    8.1,   0,     65,     0,      0,    130,  0,     320)},
    {"*A100 80GB PCIe*",      PEAKS(19.5, 19.5,  156,   312,    312,    0,    624,  0,     1935)},
    {"*A?00-SXM4-80GB*",      PEAKS(19.5, 19.5,  156,   312,    312,    0,    624,  0,     2039)},
    {"*A100*40GB*",           PEAKS(19.5, 19.5,  156,   312,    312,    0,    624,  0,     1555)},
    {"*A100-*",               PEAKS(19.5, 19.5,  156,   312,    312,    0,    624,  0,     0)},
    {"NVIDIA L4",             PEAKS(0,    30.3,  60,    121,    121,    242,  242,  0,     300)},
    {"NVIDIA L40S",           PEAKS(0,    91.6,  183,   362,    362,    733,  733,  0,     864)},
    {"*H100 PCIe*",           PEAKS(51,   51,    378,   756,    756,    1513, 1513, 0,     2000)},
    {"*H100 NVL*",            PEAKS(60,   60,    417.5, 835.5,  835.5,  1671, 1671, 0,     3900)},
    {"*H100 80GB HBM3*",      PEAKS(67,   67,    495,   989.4,  989.4,  1979, 1979, 0,     3350)},
    {"*H100*SXM*",            PEAKS(67,   67,    495,   989.4,  989.4,  1979, 1979, 0,     3350)},
    {"NVIDIA H100",           PEAKS(67,   67,    495,   989.4,  989.4,  1979, 1979, 0,     0)},
    {"NVIDIA H800",           PEAKS(0,    67,    495,   989.4,  989.4,  1979, 1979, 0,     3350)},
    {"*GH200*",               PEAKS(67,   67,    495,   989.4,  989.4,  1979, 1979, 0,     0)},
    {"*H200 NVL*",            PEAKS(60,   60,    417.5, 835.5,  835.5,  1671, 1671, 0,     4800)},
    {"*H200*",                PEAKS(67,   67,    495,   989.4,  989.4,  1979, 1979, 0,     4800)},
    {"*GB200*",               PEAKS(40,   80,    1250,  2500,   2500,   5000, 5000, 10000, 8000)},
    {"*B200*",                PEAKS(37,   75,    1125,  2250,   2250,   4500, 4500, 9000,  8000)},
    {"*MI210*",               PEAKS(45.3, 45.3,  0,     181,    181,    0,    181,  0,     1638)},
    {"*MI250X*",              PEAKS(47.9, 47.9,  0,     191.5,  191.5,  0,    191.5, 0,    1638)},
    {"*MI300A*",              PEAKS(122.6, 122.6, 490.3, 980.6, 980.6,  1961, 1961, 0,     5300)},
    {"*MI300X*",              PEAKS(163.4, 163.4, 653.7, 1307.4, 1307.4, 2615, 2615, 0,    5300)},
    {"*MI325X*",              PEAKS(163.4, 163.4, 653.7, 1307.4, 1307.4, 2615, 2615, 0,    6000)},
    {"*MI355X*",              PEAKS(78.6, 157.3, 0,     2517,   2517,   5033, 5033, 10066, 8000)},
    {"*Max 1550*",            PEAKS(26.2, 26.2,  209.7, 419.5,  419.5,  0,    839,  0,     1638)},
    /* clang-format on */
};

const struct rs_peaks *rs_peaks_of(const char *device_name)
{
    for (size_t i = 0; i < RS_COUNT(devices); i++) {
        const char *pattern = devices[i].pattern;

        if (strpbrk(pattern, "*?") ? rs_name_matches(pattern, device_name)
                                   : strcmp(pattern, device_name) == 0)
            return &devices[i].peaks;
    }
    return NULL;
}
