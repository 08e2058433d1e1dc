/* model/costs.c: the names of classes and precisions. */
#include "model/costs.h"

const char *rs_class_name(enum rs_class class)
{
    static const char *const names[RS_CLASSES] = {
        "other",   "gemm",        "attention", "convolution", "moe",  "norm",
        "softmax", "elementwise", "reduction", "optimizer",   "copy", "comm",
    };

    return names[class];
}

const char *rs_precision_name(enum rs_precision precision)
{
    static const char *const names[RS_PRECISIONS] = {NULL,   "fp64", "fp32", "tf32", "fp16",
                                                     "bf16", "fp8",  "int8", "fp4"};

    return names[precision];
}

const char *rs_remedy_cause(enum rs_remedy_kind kind)
{
    static const char *const names[RS_REMEDY_KINDS] = {
        "unfused attention",   "unfused elementwise", "FP32 multiply",
        "misaligned multiply", "too few blocks",
    };

    return names[kind];
}
