/* record/omp/scopes.c: see scopes.h. */
#include "record/omp/scopes.h"
#include "record/shared/code.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_DEPTH = 256,
    PLACES = 32,
    PLACE_BYTES = 96
};

struct stack {
    size_t depth;
    size_t too_deep; /* open scopes that found no room */
    struct place {
        const void *code;
        char text[PLACE_BYTES];
    } places[PLACES]; /* a cache */
    struct rs_omp_scope scopes[MAX_DEPTH];
};

/* Workers report their last wait as they exit, when a destructor might have freed an allocation. */
static _Thread_local struct stack this_stack;

static struct rs_omp_scope *find(struct stack *stack, enum rs_omp_family family)
{
    for (size_t i = stack->too_deep ? 0 : stack->depth; i-- > 0;)
        if (stack->scopes[i].family == family)
            return &stack->scopes[i];
    return NULL;
}

struct rs_omp_scope *rs_omp_scope_find(enum rs_omp_family family)
{
    return find(&this_stack, family);
}

struct rs_omp_scope *rs_omp_scope_top(void)
{
    struct stack *stack = &this_stack;

    return stack->depth && !stack->too_deep ? &stack->scopes[stack->depth - 1] : NULL;
}

/* A construct holds the program's own calls, so it must not stay the thread's open call: a hang in
 * an MPI call within it would lose its name and peer. */
static void start_call(struct rs_call *call, struct rs_function *function)
{
    if (!function || !rs_call_begin(call, function)) {
        call->thread = NULL;
        return;
    }
    rs_call_leave(call);
    if (!call->was_inside)
        __atomic_store_n(&call->thread->record->end_ticks, call->start_ticks, __ATOMIC_RELAXED);
}

struct rs_omp_scope *rs_omp_scope_begin(enum rs_omp_family family, struct rs_function *function,
                                        const void *code)
{
    struct stack *stack = &this_stack;

    if (RS_UNLIKELY(stack->depth == MAX_DEPTH)) {
        stack->too_deep++;
        rs_recorder_lose(RS_REC_LOSS_CALLS, function != NULL);
        return NULL;
    }
    struct rs_omp_scope *scope = &stack->scopes[stack->depth++];
    scope->family = family;
    scope->code = code;
    scope->data = NULL;
    start_call(&scope->call, function);
    return scope;
}

/* A return address is just past its call, and may be on the next line. */
static const char *place_of(struct stack *stack, const void *code)
{
    struct place *place = &stack->places[(uintptr_t)code / 4 % PLACES];

    if (place->code != code) {
        struct rs_code found = rs_code_find(code);

        place->code = code;
        snprintf(place->text, sizeof place->text, "%.64s+0x%" PRIxPTR, found.file ? found.file : "",
                 (found.file ? found.offset : (uintptr_t)code) - 1);
    }
    return place->text;
}

static void count(struct stack *stack, struct rs_omp_scope *scope, uint64_t latest_ticks)
{
    struct rs_call *call = &scope->call;

    if (latest_ticks) {
        call->ticks = latest_ticks > call->start_ticks ? latest_ticks - call->start_ticks : 0;
        rs_total_add(call->row, call->ticks, false);
        if (call->thread->tracing)
            rs_call_trace(call);
    } else {
        rs_call_stop(call, false);
    }
    if (rs_recorder_settings.details && scope->code)
        rs_call_add_detail(call, place_of(stack, scope->code));
}

void rs_omp_scope_end(enum rs_omp_family family, uint64_t latest_ticks)
{
    struct stack *stack = &this_stack;
    struct rs_omp_scope *scope = find(stack, family);

    if (RS_UNLIKELY(stack->too_deep))
        stack->too_deep--;
    if (!scope)
        return;
    stack->depth = (size_t)(scope - stack->scopes);
    /* The thread's rows may be another thread's by now, if it is exiting. */
    if (scope->call.thread && scope->call.thread == rs_this_thread)
        count(stack, scope, latest_ticks);
}

void rs_omp_scope_drop(enum rs_omp_family family)
{
    const struct rs_omp_scope *top = rs_omp_scope_top();

    if (top && top->family == family)
        this_stack.depth--;
}

bool rs_omp_scope_saw_calls(const struct rs_omp_scope *scope)
{
    const struct rs_call *call = &scope->call;

    return call->thread && !call->was_inside &&
           call->thread->record->start_ticks != call->start_ticks;
}

void rs_omp_scopes_disown(void)
{
    this_stack.depth = this_stack.too_deep = 0;
}
