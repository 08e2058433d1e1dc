/* read/recording/shares.c: where a process's time went, mostly from sums. */
#include "read/recording/recording.h"

#include "base/sort.h"
#include "read/host_shares.h"
#include "read/roles.h"

bool rs_recording_is_bystander(const struct rs_recording *recording)
{
    return recording->header.rank >= 0 && !(recording->header.flags & RS_REC_FLAG_RUNTIME_RANK);
}

/* Sums are unions as long as one thing runs at a time. If they exceed the span, that is disproved.
 */
static bool add_device_shares(struct rs_conversion *conversion, const struct rs_key *keys,
                              size_t count)
{
    struct rs_step_total shares = {(int32_t)keys->major, RS_NO_STEP};
    int64_t first_ns = RS_UNKNOWN, last_ns = RS_UNKNOWN;

    for (size_t i = 0; i < count; i++) {
        const struct rs_rec_total *row = conversion->recording->totals.items[keys[i].item];
        int64_t *share = row->measure == RS_REC_KERNEL_NS ? &shares.compute_ns : &shares.memory_ns;

        if (rs_conversion_named_kind(conversion, row->measure, row->backend, row->name) ==
            RS_KIND_COMM_KERNEL)
            share = &shares.comm_ns;
        *share = rs_add(*share, rs_stored_amount(row->total));
        if (row->last_ns) {
            first_ns = rs_min(first_ns, rs_conversion_host_time(conversion, row->first_ns));
            last_ns = rs_max(last_ns, rs_conversion_host_time(conversion, row->last_ns));
        }
    }

    int64_t busy_ns = rs_add(shares.compute_ns, shares.memory_ns);
    shares.span_ns = first_ns == RS_UNKNOWN || last_ns < first_ns ? RS_UNKNOWN : last_ns - first_ns;
    shares.stage_ns = shares.span_ns;
    bool fits = busy_ns <= shares.span_ns;
    if (fits)
        shares.idle_ns = shares.span_ns - busy_ns;
    else
        shares.compute_ns = shares.memory_ns = shares.idle_ns = RS_UNKNOWN;
    /* Communication is meant to run beside the rest, so its sum says nothing of what is left. */
    if (shares.comm_ns > 0)
        shares.overlap_ns = shares.exposed_comm_ns = shares.memory_ns = shares.idle_ns =
            shares.stage_ns = RS_UNKNOWN;
    if (shares.comm_ns > shares.span_ns)
        shares.comm_ns = RS_UNKNOWN;
    RS_PUSH(&conversion->part->step_totals, shares);
    return fits && shares.comm_ns == 0;
}

/* Of several threads in MPI, the busiest stands for the rank. */
static bool add_host_shares(struct rs_conversion *conversion, const rs_keys *by_thread,
                            struct rs_capture extent)
{
    const struct rs_recording *recording = conversion->recording;
    int64_t span_ns = extent.end_ns - extent.start_ns, all_ns = 0;
    struct thread_times {
        int64_t comm_ns, io_ns;
    } thread = {0}, busiest = {0};
    bool receives = false;

    for (size_t i = 0; i < by_thread->count; i++) {
        const struct rs_rec_total *row = recording->totals.items[by_thread->items[i].item];
        const char *name = rs_recording_name(recording, row->name);
        int64_t row_ns = rs_recording_duration_ns(recording, row->total + row->error_total);
        bool is_io = rs_conversion_is_posix(conversion, row->backend) || rs_call_is_mpi_io(name);
        int64_t *sum_ns = is_io ? &thread.io_ns : &thread.comm_ns;

        if (i > 0 && by_thread->items[i].major != by_thread->items[i - 1].major)
            thread = (struct thread_times){0};
        if (rs_call_starts_or_ends(name)) {
            span_ns -= rs_min(row_ns, span_ns);
            continue;
        }
        *sum_ns = rs_add(*sum_ns, row_ns);
        all_ns = rs_add(all_ns, row_ns);
        if (rs_add(thread.comm_ns, thread.io_ns) > rs_add(busiest.comm_ns, busiest.io_ns))
            busiest = thread;
    }
    for (size_t i = 0; i < recording->links.count; i++)
        receives |= recording->links.items[i]->op == RS_REC_OP_RECV;

    bool is_exact = all_ns - rs_add(busiest.comm_ns, busiest.io_ns) <= span_ns / 100;
    int64_t comm_ns = rs_min(busiest.comm_ns, span_ns);
    rs_host_shares_add(conversion->part, span_ns, comm_ns, rs_min(busiest.io_ns, span_ns - comm_ns),
                       receives ? RS_UNKNOWN : span_ns);
    return is_exact;
}

bool rs_convert_time_shares(struct rs_conversion *conversion, struct rs_capture extent)
{
    const struct rs_recording *recording = conversion->recording;
    rs_keys by_device = {0}, by_thread = {0};
    bool is_exact = true;

    for (uint32_t i = 0; i < recording->totals.count; i++) {
        const struct rs_rec_total *row = recording->totals.items[i];
        enum rs_kind kind = rs_conversion_kind(conversion, row->measure, row->backend);

        if (!row->detail &&
            (kind == RS_KIND_COMM_API ||
             (kind == RS_KIND_API && rs_conversion_is_posix(conversion, row->backend))))
            RS_PUSH(&by_thread, (struct rs_key){row->head.thread, 0, i});
        if (!row->detail && rs_kind_is_device_work(kind) &&
            rs_stored_number(row->device) != RS_NONE)
            RS_PUSH(&by_device, (struct rs_key){row->device, 0, i});
    }
    rs_keys_sort(&by_thread);
    rs_keys_sort(&by_device);
    for (size_t first = 0, end; first < by_device.count; first = end) {
        end = rs_keys_count_up_to(&by_device, by_device.items[first].major, 0);
        end = end > first ? end : by_device.count; /* if sorting ran out of memory */
        is_exact &= add_device_shares(conversion, &by_device.items[first], end - first);
    }
    if (by_device.count == 0 && !rs_recording_is_bystander(recording))
        is_exact = add_host_shares(conversion, &by_thread, extent);
    conversion->part->failed |= by_device.failed || by_thread.failed;
    RS_VEC_FREE(&by_device);
    RS_VEC_FREE(&by_thread);
    return is_exact;
}

static void add_window_sums(struct rs_conversion *conversion, struct rs_time_window sum)
{
    int64_t span_ns = sum.end_ns - sum.start_ns, busy_ns = sum.compute_ns + sum.copy_ns;
    struct rs_step_total shares = rs_step_total_blank(sum.device, RS_NO_STEP);

    if (sum.device == RS_NONE) {
        rs_host_shares_add(conversion->part, span_ns, rs_min(sum.comm_ns, span_ns), RS_UNKNOWN,
                           RS_UNKNOWN);
        return;
    }
    shares.is_summary = false;
    shares.span_ns = span_ns;
    shares.compute_ns = sum.compute_ns;
    shares.comm_ns = sum.comm_ns;
    if (sum.comm_ns == 0 && busy_ns <= span_ns) {
        shares.overlap_ns = shares.exposed_comm_ns = 0;
        shares.memory_ns = sum.copy_ns;
        shares.idle_ns = span_ns - busy_ns;
    }
    RS_PUSH(&conversion->part->step_totals, shares);
}

void rs_convert_window_shares(struct rs_conversion *conversion)
{
    const struct rs_time_window *windows = conversion->part->windows.items;
    size_t count = conversion->part->windows.count;

    for (size_t i = 0; i < count && !rs_recording_is_bystander(conversion->recording);) {
        struct rs_time_window sum = windows[i++];

        for (; i < count && windows[i].device == sum.device && windows[i].start_ns >= sum.end_ns;
             i++)
            rs_time_window_join(&sum, &windows[i]);
        add_window_sums(conversion, sum);
    }
}

void rs_convert_traced_shares(struct rs_conversion *conversion)
{
    if (!rs_recording_is_bystander(conversion->recording))
        rs_host_shares_derive(conversion->part);
}
