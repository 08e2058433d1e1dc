/* read/engines.c: the names of vLLM's and SGLang's step marks. */
#include "read/engines.h"

#include "base/sort.h"

/* The number after `label`; 0 if there is none. */
static int64_t number_after(struct rs_bytes text, const char *label)
{
    struct rs_bytes rest = rs_bytes_after(text, label);

    return rs_max(rs_take_int(&rest), 0);
}

/* One half of vLLM's mark: `3(120)`, or `3(sq120sk400sqsq5000sqsk16000)`, which has the sums of the
 * requests' queries and keys, and of their products. */
static struct rs_batch requests_of(struct rs_bytes text)
{
    struct rs_bytes details = rs_bytes_after(text, "(");
    struct rs_batch batch = {.requests = rs_max(rs_take_int(&text), 0)};

    rs_bytes_split(&(struct rs_bytes){details.data, details.size}, ')', &details);
    batch.tokens = number_after(details, rs_bytes_starts(details, "sq") ? "sq" : "");
    batch.keys = number_after(details, "sk");
    /* A request's new tokens do not see those after them. */
    batch.pairs = rs_max(number_after(details, "sqsk") -
                             rs_max(number_after(details, "sqsq") - batch.tokens, 0) / 2,
                         0);
    return batch;
}

static struct rs_batch vllm_batch(struct rs_bytes name)
{
    struct rs_batch prefill = requests_of(rs_bytes_after(name, "_context_"));
    struct rs_batch decode = requests_of(rs_bytes_after(name, "_generation_"));
    enum rs_batch_phase phase = !decode.requests    ? RS_BATCH_PREFILL
                                : !prefill.requests ? RS_BATCH_DECODE
                                                    : RS_BATCH_MIXED;

    if (!rs_bytes_contains(name, "_context_") || !rs_bytes_contains(name, "_generation_") ||
        (!prefill.requests && !decode.requests))
        return (struct rs_batch){0};
    return (struct rs_batch){
        phase, rs_add(prefill.requests, decode.requests), rs_add(prefill.tokens, decode.tokens),
        rs_add(prefill.keys, decode.keys), rs_add(prefill.pairs, decode.pairs)};
}

/* As in `step[EXTEND bs=2 toks=900]`. */
static struct rs_batch sglang_batch(struct rs_bytes name)
{
    struct rs_batch batch = {RS_BATCH_NONE, number_after(name, " bs="),
                             number_after(name, " toks=")};
    struct rs_bytes mode = rs_bytes_after(name, "[");

    if (rs_bytes_starts(mode, "EXTEND") || rs_bytes_starts(mode, "PREFILL"))
        batch.phase = RS_BATCH_PREFILL;
    else if (rs_bytes_starts(mode, "MIXED"))
        batch.phase = RS_BATCH_MIXED;
    else if (rs_bytes_starts(mode, "DECODE") || rs_bytes_starts(mode, "TARGET_VERIFY"))
        batch.phase = RS_BATCH_DECODE;
    if (rs_bytes_starts(mode, "DECODE") && !batch.tokens)
        batch.tokens = batch.requests;
    return batch;
}

static struct rs_batch batch_of(const struct rs_rank *part, uint32_t event)
{
    struct rs_bytes name = rs_strings_get(&part->strings, part->events.name[event]);

    if (rs_bytes_starts(name, "execute_"))
        return vllm_batch(name);
    return rs_bytes_starts(name, "step[") ? sglang_batch(name) : (struct rs_batch){0};
}

/* Leaves the outermost marks, in order, as (start, minus the end, event). */
static void gather_marks(const struct rs_rank *part, rs_keys *marks)
{
    const struct rs_events *events = &part->events;
    size_t kept = 0;

    for (uint32_t i = 0; i < events->count; i++)
        if (events->kind[i] == RS_KIND_ANNOTATION && batch_of(part, i).phase != RS_BATCH_NONE &&
            rs_rank_device_of(part, i) == RS_NONE)
            RS_PUSH(marks, (struct rs_key){events->start_ns[i], -rs_events_end_ns(events, i), i});
    rs_keys_sort(marks);
    for (size_t i = 0; i < marks->count; i++)
        if (kept == 0 || marks->items[i].major >= -marks->items[kept - 1].minor)
            marks->items[kept++] = marks->items[i];
    marks->count = kept;
}

/* False, with some batches set, if a mark shares its step or lies in none. */
static bool label_steps(struct rs_rank *part, const rs_keys *marks)
{
    size_t labelled = 0;

    for (size_t i = 0; i < part->steps.count; i++) {
        struct rs_step *step = &part->steps.items[i];
        size_t first = rs_keys_count_up_to(marks, step->start_ns - 1, INT64_MAX);

        if (rs_keys_count_up_to(marks, step->end_ns - 1, INT64_MAX) == first + 1) {
            step->batch = batch_of(part, marks->items[first].item);
            labelled++;
        }
    }
    return labelled == marks->count;
}

void rs_engines_find_steps(struct rs_rank *part)
{
    rs_keys marks = {0};

    gather_marks(part, &marks);
    if (marks.count > 0 && !label_steps(part, &marks) && !part->states_steps) {
        part->steps.count = 0;
        for (size_t i = 0; i < marks.count; i++)
            RS_PUSH(&part->steps,
                    (struct rs_step){(int32_t)i, marks.items[i].major, -marks.items[i].minor,
                                     batch_of(part, marks.items[i].item)});
    }
    part->failed |= marks.failed;
    RS_VEC_FREE(&marks);
}
