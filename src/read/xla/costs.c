/* read/xla/costs.c: the work in products, convolutions and fused loops, and a TPU's peak rates. */
#include "read/costs/operands.h"
#include "read/xla/profile.h"

#include <math.h>

static enum rs_precision precision_of(const char *dtype)
{
    static const struct {
        const char *start;
        enum rs_precision precision;
    } types[] = {
        {"float64", RS_PRECISION_FP64}, {"float32", RS_PRECISION_FP32},
        {"float16", RS_PRECISION_FP16}, {"bfloat16", RS_PRECISION_BF16},
        {"float8_", RS_PRECISION_FP8},  {"float4_", RS_PRECISION_FP4},
        {"int8", RS_PRECISION_INT8},
    };

    for (size_t i = 0; dtype && i < RS_COUNT(types); i++)
        if (rs_bytes_starts(rs_bytes_of(dtype), types[i].start))
            return types[i].precision;
    return RS_PRECISION_UNKNOWN;
}

/* As JSON lists with an item for each operand, like an operator's inputs. */
static void list_factors(struct rs_rank *whole, struct rs_hlo_op *op)
{
    struct rs_arena arena = {0};
    const char *shapes = "", *types = "";

    for (size_t i = 0; i < RS_COUNT(op->factors) && op->factors[i].size > 0; i++) {
        const struct rs_hlo_type *type = rs_hlo_shape_type(op->factors[i]);
        const char *sizes = "";
        int64_t size;

        for (int at = 0;
             at < RS_DIMENSIONS_MAX && (size = rs_hlo_shape_size(op->factors[i], at)) >= 0; at++)
            sizes = rs_arena_printf(&arena, "%s%s%lld", sizes, at ? "," : "", (long long)size);
        shapes = rs_arena_printf(&arena, "%s%s[%s]", shapes, i ? "," : "", sizes);
        types = rs_arena_printf(&arena, "%s%s\"%s\"", types, i ? "," : "", type ? type->name : "");
    }
    op->shapes = rs_rank_intern(whole, rs_bytes_of(rs_arena_printf(&arena, "[%s]", shapes)));
    op->types = rs_rank_intern(whole, rs_bytes_of(rs_arena_printf(&arena, "[%s]", types)));
    whole->failed |= arena.failed;
    rs_arena_free(&arena);
}

static int64_t share_of(int64_t amount, double share)
{
    return share < 1 ? llround((double)rs_max(amount, 0) * share) : rs_max(amount, 0);
}

void rs_xla_add_cost(struct rs_xla_profile *profile, uint32_t event, size_t position, double share)
{
    struct rs_rank *whole = profile->whole;
    struct rs_hlo_op *op = &profile->hlo.ops.items[position];

    if ((op->flops <= 0 && op->loop_bytes == 0) || !rs_rank_needs(whole, RS_FACET_COSTS))
        return;
    if (!op->shapes)
        list_factors(whole, op);
    whole->events.shapes[event] = op->shapes;
    whole->events.types[event] = op->types;

    struct rs_cost cost = {
        .event = event,
        .dtype = op->dtype ? rs_rank_intern(whole, rs_bytes_of(op->dtype)) : 0,
        .flops = op->loop_flops,
        .bytes = op->loop_bytes,
        .class = RS_CLASS_ELEMENTWISE,
        .precision = (uint8_t)precision_of(op->dtype),
        .is_fused = true,
    };
    if (op->flops > 0) {
        cost.flops = share_of(op->flops, share);
        cost.bytes = share_of(rs_add(op->in_bytes, op->out_bytes), share);
        cost.class = op->is_convolution ? RS_CLASS_CONVOLUTION : RS_CLASS_GEMM;
    }
    RS_PUSH(&whole->costs, cost);
}

/* The stated rate is that of bfloat16, to which a TPU also rounds float32 by default. */
void rs_xla_rate_device(struct rs_xla_profile *profile, int32_t device,
                        const struct rs_xstats *stats)
{
    double tflops = (double)rs_xstats_int(stats, RS_XSTAT_PEAK_TFLOPS);
    struct rs_peaks peaks = {{[RS_PRECISION_BF16] = tflops, [RS_PRECISION_FP32] = tflops},
                             (double)rs_max(rs_xstats_int(stats, RS_XSTAT_PEAK_GBPS), 0)};

    if (tflops > 0 && rs_rank_needs(profile->whole, RS_FACET_COSTS))
        RS_PUSH(&profile->whole->ratings, (struct rs_rating){device, peaks});
}
