/* analyze/efficiency/waste.c: looks along each stream for the patterns that waste a device.
 * What each could take instead is reckoned at rates that libraries reach, well below the peaks. */
#include "analyze/efficiency/waste.h"

/* Shares of the peak rates. */
static const double product_share = 0.5;   /* a library's product of aligned matrices */
static const double attention_share = 0.3; /* fused attention with small heads, the slowest kind */
static const double memory_share = 0.7;    /* a kernel that only streams through memory */

enum {
    KERNEL_MIN_NS = 2500,  /* the least that any kernel takes */
    MATRIX_MIN_NS = 10000, /* what a matrix kernel loses in filling and draining the device */
    CHAIN_MIN = 4,         /* fewer elementwise kernels in a row are in every model */
    FUSED_MAX = 8,         /* operators that a compiler can be trusted to put into one kernel */
    STRAYS_MAX = 4,        /* copies of queries, keys or masks between the parts of attention */
    GAIN_MIN = 2           /* below this factor the reckoning is too rough to advise on one call */
};

/* The calls of one stream, in order. */
struct stream {
    const struct rs_operator_calls *calls;
    struct rs_remedies *remedies;
    uint32_t *of_call;
    const struct rs_key *order; /* (track, start, call) */
    size_t count;
};

static const struct rs_operator_call *call_at(const struct stream *stream, size_t place)
{
    return &stream->calls->all.items[stream->order[place].item];
}

static uint32_t *remedy_at(const struct stream *stream, size_t place)
{
    return &stream->of_call[stream->order[place].item];
}

/* Returns the mark for its calls; 0 if nothing would be gained. */
static uint32_t add_remedy(const struct stream *stream, enum rs_remedy_kind kind,
                           const struct rs_operator_call *named, int64_t total_ns,
                           double attainable_ns)
{
    bool gains = attainable_ns < (double)total_ns;

    return gains && RS_PUSH(&stream->remedies->all,
                            (struct rs_remedy){kind, named, total_ns, llround(attainable_ns)})
               ? (uint32_t)stream->remedies->all.count
               : 0;
}

/* NaN unless both peaks are known. */
static double matrix_ns(double flops, double bytes, double tflops, double gbps)
{
    double compute_ns = rs_compute_ns(flops, tflops);
    double memory_ns = rs_memory_ns(bytes, memory_share * gbps);

    return isnan(compute_ns + memory_ns) ? NAN : MATRIX_MIN_NS + fmax(compute_ns, memory_ns);
}

static double tensor_bytes(const struct rs_operator_call *call)
{
    static const double sizes[RS_PRECISIONS] = {
        [RS_PRECISION_FP64] = 8, [RS_PRECISION_FP32] = 4, [RS_PRECISION_TF32] = 4,
        [RS_PRECISION_FP16] = 2, [RS_PRECISION_BF16] = 2,
    };

    return (double)call->cost->elements * fmax(sizes[call->precision], 1);
}

/* Whether a call reads or writes the scores, the one tensor that attention has in every part. */
static bool touches_scores(const struct rs_operator_call *call, int64_t scores)
{
    return call->cost && call->cost->elements == scores &&
           (rs_class_is_matrix(call->class) ? call->cost->is_batched
                                            : call->class != RS_CLASS_NORM);
}

/* The place of the farthest batched product on one side of a softmax; else that of the softmax. */
static size_t farthest_product(const struct stream *stream, size_t softmax, int direction)
{
    int64_t scores = call_at(stream, softmax)->cost->elements;
    size_t farthest = softmax, strays = 0, products = 0;

    for (size_t at = softmax + (size_t)direction;
         at < stream->count && strays <= STRAYS_MAX && products < 2; at += (size_t)direction) {
        const struct rs_operator_call *call = call_at(stream, at);
        bool is_part = touches_scores(call, scores);

        if (*remedy_at(stream, at) || call->class == RS_CLASS_SOFTMAX ||
            (rs_class_is_matrix(call->class) && !is_part))
            break;
        strays = is_part ? 0 : strays + 1;
        if (rs_class_is_matrix(call->class)) {
            farthest = at;
            products++;
        }
    }
    return farthest;
}

/* A softmax with batched products on both sides, all on one tensor of scores. A fused kernel never
 * writes that tensor; in the backward pass, which has four products, it computes it again. */
static void find_attention(const struct stream *stream, size_t at)
{
    const struct rs_operator_call *softmax = call_at(stream, at);
    size_t first = farthest_product(stream, at, -1), last = farthest_product(stream, at, 1);
    int64_t total_ns = 0, products = 0;
    double flops = 0, bytes = 0;

    if (first == at || last == at)
        return;
    for (size_t i = first; i <= last; i++) {
        const struct rs_operator_call *call = call_at(stream, i);

        if (!touches_scores(call, softmax->cost->elements))
            continue;
        total_ns = rs_add(total_ns, call->total_ns);
        if (rs_class_is_matrix(call->class)) {
            flops += call->flops;
            bytes += call->bytes - tensor_bytes(call);
            products++;
        }
    }

    const struct rs_peaks *peaks = rs_operator_call_peaks(stream->calls, softmax);
    double tflops = attention_share * peaks->tflops[call_at(stream, first)->precision];
    uint32_t mark =
        add_remedy(stream, RS_REMEDY_UNFUSED_ATTENTION, softmax, total_ns,
                   matrix_ns(products == 4 ? flops * 5 / 4 : flops, bytes, tflops, peaks->gbps));
    for (size_t i = first; i <= last; i++)
        if (touches_scores(call_at(stream, i), softmax->cost->elements))
            *remedy_at(stream, i) = mark;
}

static bool can_be_fused(const struct stream *stream, size_t at)
{
    const struct rs_operator_call *call = call_at(stream, at);

    return !*remedy_at(stream, at) && call->cost && !call->cost->is_fused &&
           (call->class == RS_CLASS_ELEMENTWISE || call->class == RS_CLASS_COPY ||
            call->class == RS_CLASS_REDUCTION);
}

/* Fused, the longest kernel stays as it is. The others keep their traffic, but for a tensor that
 * one of them hands to the next. */
static void find_chain(const struct stream *stream, size_t first, size_t end)
{
    const struct rs_operator_call *longest = call_at(stream, first);
    int64_t total_ns = 0;
    double bytes = 0;

    for (size_t i = first; i < end; i++) {
        const struct rs_operator_call *call = call_at(stream, i);
        const struct rs_operator_call *before = i > first ? call_at(stream, i - 1) : NULL;

        longest = call->total_ns > longest->total_ns ? call : longest;
        total_ns = rs_add(total_ns, call->total_ns);
        bytes += call->bytes;
        if (before && before->class != RS_CLASS_REDUCTION &&
            before->cost->elements == call->cost->elements)
            bytes -= 2 * fmin(tensor_bytes(before), tensor_bytes(call));
    }

    size_t more_kernels = (end - first - 1) / FUSED_MAX;
    double others_ns =
        rs_memory_ns(fmax(bytes - longest->bytes, 0),
                     memory_share * rs_operator_call_peaks(stream->calls, longest)->gbps);
    uint32_t mark =
        add_remedy(stream, RS_REMEDY_SMALL_KERNELS, longest, total_ns,
                   (double)longest->total_ns + others_ns + (double)more_kernels * KERNEL_MIN_NS);
    for (size_t i = first; i < end; i++)
        *remedy_at(stream, i) = mark;
}

/* Whether most of a call is in a kernel that leaves at least half of the processors unused. */
static bool has_few_blocks(const struct rs_operator_calls *calls,
                           const struct rs_operator_call *call)
{
    const struct rs_events *events = &calls->rank->events;

    for (uint32_t i = 0; i < call->count; i++) {
        uint32_t work = rs_operator_call_work(calls, call, i);

        if (events->blocks[work] > 0 && events->dur_ns[work] > call->total_ns / 2 &&
            2 * (int64_t)events->blocks[work] <= calls->devices.items[call->device].processors)
            return true;
    }
    return false;
}

static void find_single(const struct stream *stream, size_t at)
{
    const struct rs_operator_call *call = call_at(stream, at);
    const struct rs_peaks *peaks = rs_operator_call_peaks(stream->calls, call);
    bool is_product = call->class == RS_CLASS_GEMM || call->class == RS_CLASS_CONVOLUTION;
    bool could_use_tf32 =
        is_product && call->precision == RS_PRECISION_FP32 && peaks->tflops[RS_PRECISION_TF32] > 0;
    double tflops = (is_product ? product_share : attention_share) *
                    peaks->tflops[could_use_tf32 ? RS_PRECISION_TF32 : call->precision];
    double attainable_ns =
        rs_class_is_matrix(call->class)
            ? matrix_ns(call->flops, call->bytes, tflops, peaks->gbps)
            : MATRIX_MIN_NS + rs_memory_ns(call->bytes, memory_share * peaks->gbps);
    enum rs_remedy_kind kind = could_use_tf32                        ? RS_REMEDY_FP32
                               : call->cost->is_misaligned           ? RS_REMEDY_MISALIGNED
                               : has_few_blocks(stream->calls, call) ? RS_REMEDY_FEW_BLOCKS
                                                                     : RS_REMEDY_KINDS;

    if (kind != RS_REMEDY_KINDS && GAIN_MIN * attainable_ns <= (double)call->total_ns)
        *remedy_at(stream, at) = add_remedy(stream, kind, call, call->total_ns, attainable_ns);
}

static void search(const struct stream *stream)
{
    for (size_t i = 0; i < stream->count; i++)
        if (call_at(stream, i)->class == RS_CLASS_SOFTMAX && call_at(stream, i)->cost)
            find_attention(stream, i);
    for (size_t first = 0, end = 0; first < stream->count; first = ++end) {
        while (end < stream->count && can_be_fused(stream, end))
            end++;
        if (end - first >= CHAIN_MIN)
            find_chain(stream, first, end);
    }
    for (size_t i = 0; i < stream->count; i++)
        if (!*remedy_at(stream, i) && call_at(stream, i)->cost)
            find_single(stream, i);
}

bool rs_remedies_find(const struct rs_operator_calls *calls, struct rs_remedies *remedies)
{
    const struct rs_events *events = &calls->rank->events;
    rs_keys order = {0};
    uint32_t *of_call = calloc(calls->all.count + 1, sizeof *of_call);

    *remedies = (struct rs_remedies){0};
    for (uint32_t i = 0; of_call && !calls->callers.on_host && i < calls->all.count; i++) {
        uint32_t work = rs_operator_call_work(calls, &calls->all.items[i], 0);

        if (calls->all.items[i].kernel_ns > 0)
            RS_PUSH(&order, (struct rs_key){events->track[work], events->start_ns[work], i});
    }
    rs_keys_sort(&order);
    for (size_t first = 0, end = 0; first < order.count; first = end) {
        while (end < order.count && order.items[end].major == order.items[first].major)
            end++;
        search(&(struct stream){calls, remedies, of_call, &order.items[first], end - first});
    }
    remedies->of_call = of_call;

    bool succeeded = of_call && !order.failed && !remedies->all.failed;
    RS_VEC_FREE(&order);
    return succeeded;
}

void rs_remedies_free(struct rs_remedies *remedies)
{
    RS_VEC_FREE(&remedies->all);
    free(remedies->of_call);
}
