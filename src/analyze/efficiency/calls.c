/* analyze/efficiency/calls.c: gathers work into calls, and settles each call's FLOPs and bytes. */
#include "analyze/efficiency/calls.h"

#include "base/tuples.h"
#include "model/steps.h"

static uint32_t device_index(struct rs_operator_calls *calls, struct rs_tuples *known,
                             int32_t number, const struct rs_settings *settings)
{
    int64_t *plus_one = rs_tuples_at(known, RS_TUPLE(number));

    if (!*plus_one && RS_PUSH(&calls->devices, rs_peaks_rate(calls->rank, number, settings)))
        *plus_one = (int64_t)calls->devices.count;
    return (uint32_t)*plus_one - 1;
}

/* The step's mark gives the keys of all requests. A layer with a sliding window reads fewer, and
 * the trace does not say so; where it shows, by a rate above the peak, the call is unmodelled. */
static void scale_by_keys(const struct rs_operator_calls *calls, struct rs_operator_call *call)
{
    const struct rs_events *events = &calls->rank->events;
    uint32_t launch = events->launch[rs_operator_call_work(calls, call, 0)];
    const struct rs_step *step =
        launch == RS_NO_EVENT ? NULL : rs_step_at(calls->rank, events->start_ns[launch]);

    call->flops *= step ? (double)step->batch.pairs : 0;
    call->bytes *= step ? (double)step->batch.keys : 0;
    if (call->flops == 0 || rs_memory_ns(call->bytes, rs_operator_call_peaks(calls, call)->gbps) >
                                (double)call->total_ns)
        call->cost = NULL;
}

/* Whether FP32 matrices ran as TF32 shows in the kernel's name, or in a rate beyond FP32's peak. */
static bool ran_as_tf32(const struct rs_operator_calls *calls, const struct rs_operator_call *call)
{
    const struct rs_peaks *peaks = rs_operator_call_peaks(calls, call);

    for (uint32_t i = 0; i < call->count; i++) {
        const struct rs_named_class *kernel =
            calls->callers.own
                .kernels[calls->rank->events.name[rs_operator_call_work(calls, call, i)]];

        if (kernel && kernel->uses_tf32)
            return true;
    }
    return peaks->tflops[RS_PRECISION_TF32] > 0 &&
           rs_compute_ns(call->flops, peaks->tflops[RS_PRECISION_FP32]) > (double)call->total_ns;
}

static void settle(const struct rs_operator_calls *calls, struct rs_operator_call *call)
{
    const struct rs_events *events = &calls->rank->events;

    for (uint32_t i = 0; i < call->count; i++) {
        uint32_t work = rs_operator_call_work(calls, call, i);
        int64_t dur_ns = rs_callers_work_ns(&calls->callers, work);

        call->total_ns = rs_add(call->total_ns, dur_ns);
        if (events->kind[work] == RS_KIND_KERNEL || events->kind[work] == RS_KIND_OP)
            call->kernel_ns = rs_add(call->kernel_ns, dur_ns);
    }

    const struct rs_cost *cost = rs_caller_cost(call->caller);
    bool has_kernel = events->kind[rs_operator_call_work(calls, call, 0)] == RS_KIND_KERNEL;
    if (cost && cost->class == call->class && (call->kernel_ns > 0 || has_kernel)) {
        call->cost = cost;
        call->flops = (double)cost->flops;
        call->bytes = (double)cost->bytes;
        call->precision = cost->precision;
        if (cost->is_per_key)
            scale_by_keys(calls, call);
    }
    if (!call->cost)
        call->flops = call->bytes = NAN;
    else if (call->precision == RS_PRECISION_FP32 && rs_class_is_matrix(call->class) &&
             ran_as_tf32(calls, call))
        call->precision = RS_PRECISION_TF32;
}

bool rs_operator_calls_make(const struct rs_outline *outline, const struct rs_settings *settings,
                            struct rs_operator_calls *calls)
{
    const struct rs_rank *rank = outline->rank;
    struct rs_tuples devices = {0};
    rs_keys *work = &calls->work;

    *calls = (struct rs_operator_calls){rank, outline};
    if (!rs_callers_make(rank, &outline->threads, &calls->callers))
        return false;
    for (uint32_t i = 0; i < rank->events.count; i++) {
        if (rs_callers_is_work(&calls->callers, i)) {
            struct rs_caller caller = rs_caller_with_cost(&calls->callers, i);

            RS_PUSH(work, (struct rs_key){rs_caller_call(caller),
                                          rs_callers_class(&calls->callers, caller, i), i});
        }
    }
    rs_keys_sort(work);
    for (uint32_t first = 0, end = 0; first < work->count; first = end) {
        struct rs_key key = work->items[first];

        while (end < work->count && work->items[end].major == key.major &&
               work->items[end].minor == key.minor)
            end++;

        struct rs_operator_call call = {
            .caller = rs_caller_with_cost(&calls->callers, key.item),
            .first = first,
            .count = end - first,
            .device = device_index(calls, &devices, rs_rank_device_of(rank, key.item), settings),
            .class = (enum rs_class)key.minor,
        };
        if (calls->devices.failed || devices.entries.failed)
            break;
        settle(calls, &call);
        RS_PUSH(&calls->all, call);
    }
    return rs_tuples_free(&devices) && !work->failed && !calls->all.failed &&
           !calls->devices.failed;
}

void rs_operator_calls_free(struct rs_operator_calls *calls)
{
    rs_callers_free(&calls->callers);
    RS_VEC_FREE(&calls->devices);
    RS_VEC_FREE(&calls->work);
    RS_VEC_FREE(&calls->all);
}

const char *rs_operator_call_name(const struct rs_operator_call *call)
{
    const struct rs_rank *rank = call->caller.trace->rank;

    return rs_strings_get(&rank->strings, rank->events.name[call->caller.op]).data;
}

const char *rs_operator_call_shapes(const struct rs_operator_call *call)
{
    const struct rs_rank *rank = call->caller.trace->rank;

    return call->caller.has_shapes ? rs_rank_text(rank, rank->events.shapes[call->caller.op])
                                   : NULL;
}

const char *rs_operator_call_dtype(const struct rs_operator_call *call)
{
    if (!call->cost)
        return NULL;
    return call->precision ? rs_precision_name(call->precision)
                           : rs_rank_text(call->caller.trace->rank, call->cost->dtype);
}

const char *rs_operator_call_place(const struct rs_operator_call *call)
{
    const struct rs_frame *function = rs_frame_function(rs_caller_frame(call->caller));

    return function ? rs_rank_text(call->caller.trace->rank, function->name) : NULL;
}

const char *rs_operator_call_module(const struct rs_operator_call *call)
{
    return rs_rank_text(call->caller.trace->rank, rs_frame_module(rs_caller_frame(call->caller)));
}
