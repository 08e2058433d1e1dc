/* record/cuda/nvtx.c: NVTX's ranges. NVTX calls us itself, so they need neither CUPTI nor a GPU. */
#include "record/cuda/backend.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    TEXT_BYTES = 256,
    DEPTH = 128,
    STARTED_SLOTS = 4096,
    /* Ranges are often numbered, and must leave room for the names of kernels. */
    MAX_NAMES = 16384,
    NAME_SLOTS = 2 * MAX_NAMES,
};

/* A domain's or a registered string's handle is its text, which is kept for good. */
struct text {
    struct text *next;
    char chars[];
};

struct range {
    const struct text *domain;
    uint32_t name;
    int32_t tid;
    uint64_t start_ticks;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct text *domains;

struct stack {
    uint32_t depth; /* it counts on beyond DEPTH */
    struct range ranges[DEPTH];
};

/* A pointer, since the fast kind of thread-local storage is scarce in a library loaded late. */
static _Thread_local struct stack *stack __attribute__((tls_model("initial-exec")));
static pthread_key_t stack_key;

/* The ranges that any thread may end, by their ids. */
static struct started {
    nvtxRangeId_t id;
    struct range range;
} started[STARTED_SLOTS];
static nvtxRangeId_t last_id;

/* ---- Names ---- */

static struct known_name {
    _Atomic uint64_t hash;
    uint32_t id;
} names[NAME_SLOTS];

static struct known_name *name_slot(uint64_t hash)
{
    size_t at = (hash >> 8) % NAME_SLOTS;

    while (names[at].hash && names[at].hash != hash)
        at = (at + 1) % NAME_SLOTS;
    return &names[at];
}

static uint32_t add_name(uint64_t hash, const struct text *domain, const char *chars, int length)
{
    static uint32_t count;
    char text[2 * TEXT_BYTES];

    snprintf(text, sizeof text, "%s%s%.*s", domain ? domain->chars : "", domain ? ":" : "", length,
             chars);
    pthread_mutex_lock(&lock);
    struct known_name *slot = name_slot(hash);
    if (!slot->hash && count < MAX_NAMES) {
        count++;
        slot->id = rs_recorder_name(text);
        slot->hash = hash;
    }
    uint32_t id = slot->hash ? slot->id : rs_recorder_name("[other ranges]");
    pthread_mutex_unlock(&lock);
    return id;
}

/* PyTorch's emit_nvtx numbers every range, which would leave no two with the same name. */
static bool starts_serial_number(const char *chars)
{
    return *chars == ',' &&
           (strncmp(chars, ", seq = ", 8) == 0 || strncmp(chars, ", op_id = ", 10) == 0);
}

static uint32_t name_of(const struct text *domain, const char *chars)
{
    uint64_t hash = 0xcbf29ce484222325 + (uintptr_t)domain;
    int length = 0;

    chars = chars && *chars ? chars : "(unnamed)";
    for (; chars[length] && length < TEXT_BYTES && !starts_serial_number(chars + length); length++)
        hash = (hash ^ (unsigned char)chars[length]) * 0x100000001b3;
    hash |= UINT64_C(1) << 63;

    const struct known_name *slot = name_slot(hash);
    return slot->hash == hash ? slot->id : add_name(hash, domain, chars, length);
}

/* As UTF-8, whatever the program's locale. */
static const char *narrow(const wchar_t *wide, char text[static TEXT_BYTES])
{
    size_t used = 0;

    for (; wide && *wide && used + 5 < TEXT_BYTES; wide++) {
        uint32_t point = (uint32_t)*wide <= 0x10ffff ? (uint32_t)*wide : '?';
        int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

        text[used++] = (char)(more ? 0xff80 >> more | point >> 6 * more : point);
        while (more-- > 0)
            text[used++] = (char)(0x80 | (point >> 6 * more & 0x3f));
    }
    text[used] = '\0';
    return text;
}

static uint32_t name_in(const struct text *domain, const nvtxEventAttributes_t *event)
{
    char text[TEXT_BYTES];

    switch (event ? event->messageType : NVTX_MESSAGE_UNKNOWN) {
    case NVTX_MESSAGE_TYPE_ASCII:
        return name_of(domain, event->message.ascii);
    case NVTX_MESSAGE_TYPE_UNICODE:
        return name_of(domain, narrow(event->message.unicode, text));
    case NVTX_MESSAGE_TYPE_REGISTERED: {
        const struct text *registered = (const struct text *)event->message.registered;

        return name_of(domain, registered ? registered->chars : NULL);
    }
    default:
        return name_of(domain, NULL);
    }
}

static struct text *register_text(const struct text *domain, const char *chars)
{
    struct text *text = chars ? calloc(1, sizeof *text + strlen(chars) + 1) : NULL;

    (void)domain;
    if (text)
        memcpy(text->chars, chars, strlen(chars) + 1);
    return text;
}

static struct text *register_wide(const struct text *domain, const wchar_t *wide)
{
    return register_text(domain, narrow(wide, (char[TEXT_BYTES]){0}));
}

static struct text *create_domain(const char *chars)
{
    pthread_mutex_lock(&lock);
    struct text *domain = chars ? domains : NULL;
    while (domain && strcmp(domain->chars, chars) != 0)
        domain = domain->next;
    if (!domain && (domain = register_text(NULL, chars))) {
        domain->next = domains;
        domains = domain;
    }
    pthread_mutex_unlock(&lock);
    return domain;
}

static struct text *create_wide_domain(const wchar_t *wide)
{
    return create_domain(narrow(wide, (char[TEXT_BYTES]){0}));
}

/* ---- Ranges ---- */

RS_INLINE void begin(struct range *range, const struct text *domain, uint32_t name)
{
    const struct rs_thread *thread = rs_this_thread ? rs_this_thread : rs_thread_attach();

    thread = thread && thread->inside == RS_THREAD_HIDDEN ? NULL : thread;
    range->domain = domain;
    range->name = name;
    range->tid = thread ? thread->record->tid : 0;
    range->start_ticks = thread ? rs_clock_ticks(thread->cycle_clock) : 0;
}

static void end(const struct range *range)
{
    if (range->start_ticks)
        rs_range_add(&rs_cuda_backend, range->name, range->tid, range->start_ticks);
}

static void free_stack(void *own)
{
    free(own);
    stack = NULL;
}

static int push(const struct text *domain, uint32_t name)
{
    if (RS_UNLIKELY(!stack) && (stack = calloc(1, sizeof *stack)))
        pthread_setspecific(stack_key, stack);
    if (stack && stack->depth++ < DEPTH)
        begin(&stack->ranges[stack->depth - 1], domain, name);
    return NVTX_NO_PUSH_POP_TRACKING;
}

/* Each domain has a stack of its own, so the range may not be the topmost. */
static int pop_in(const struct text *domain)
{
    struct stack *own = stack;
    uint32_t above = own ? own->depth : 0;

    if (above > DEPTH) {
        own->depth--;
        rs_recorder_lose(RS_REC_LOSS_CALLS, 1);
        return NVTX_NO_PUSH_POP_TRACKING;
    }
    while (above > 0 && own->ranges[above - 1].domain != domain)
        above--;
    if (above > 0) {
        end(&own->ranges[above - 1]);
        for (own->depth--; above <= own->depth; above++)
            own->ranges[above - 1] = own->ranges[above];
    }
    return NVTX_NO_PUSH_POP_TRACKING;
}

static nvtxRangeId_t start(uint32_t name)
{
    struct range range;
    nvtxRangeId_t id = 0;

    begin(&range, NULL, name);
    pthread_mutex_lock(&lock);
    for (int tries = 0; !id && tries < STARTED_SLOTS; tries++)
        if (!started[++last_id % STARTED_SLOTS].id)
            started[last_id % STARTED_SLOTS] = (struct started){id = last_id, range};
    pthread_mutex_unlock(&lock);
    if (!id)
        rs_recorder_lose(RS_REC_LOSS_CALLS, 1);
    return id;
}

static void stop(nvtxRangeId_t id)
{
    pthread_mutex_lock(&lock);
    struct started found = started[id % STARTED_SLOTS];
    if (found.id == id)
        started[id % STARTED_SLOTS].id = 0;
    pthread_mutex_unlock(&lock);
    if (id && found.id == id)
        end(&found.range);
}

/* ---- NVTX's forms of those ---- */

static int push_text(const char *text)
{
    return push(NULL, name_of(NULL, text));
}

static int push_wide(const wchar_t *wide)
{
    return push_text(narrow(wide, (char[TEXT_BYTES]){0}));
}

static int push_in(const struct text *domain, const nvtxEventAttributes_t *event)
{
    return push(domain, name_in(domain, event));
}

static int push_event(const nvtxEventAttributes_t *event)
{
    return push_in(NULL, event);
}

static int pop(void)
{
    return pop_in(NULL);
}

static nvtxRangeId_t start_text(const char *text)
{
    return start(name_of(NULL, text));
}

static nvtxRangeId_t start_wide(const wchar_t *wide)
{
    return start_text(narrow(wide, (char[TEXT_BYTES]){0}));
}

static nvtxRangeId_t start_in(const struct text *domain, const nvtxEventAttributes_t *event)
{
    return start(name_in(domain, event));
}

static nvtxRangeId_t start_event(const nvtxEventAttributes_t *event)
{
    return start_in(NULL, event);
}

static void stop_in(const struct text *domain, nvtxRangeId_t id)
{
    (void)domain;
    stop(id);
}

#define HOOK(module, call, function)                                                          \
    {                                                                                         \
        NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##call, (NvtxFunctionPointer)(function) \
    }

static const struct {
    NvtxCallbackModule module;
    unsigned id;
    NvtxFunctionPointer function;
} hooks[] = {
    HOOK(CORE, RangePushA, push_text),
    HOOK(CORE, RangePushW, push_wide),
    HOOK(CORE, RangePushEx, push_event),
    HOOK(CORE, RangePop, pop),
    HOOK(CORE, RangeStartA, start_text),
    HOOK(CORE, RangeStartW, start_wide),
    HOOK(CORE, RangeStartEx, start_event),
    HOOK(CORE, RangeEnd, stop),
    HOOK(CORE2, DomainRangePushEx, push_in),
    HOOK(CORE2, DomainRangePop, pop_in),
    HOOK(CORE2, DomainRangeStartEx, start_in),
    HOOK(CORE2, DomainRangeEnd, stop_in),
    HOOK(CORE2, DomainRegisterStringA, register_text),
    HOOK(CORE2, DomainRegisterStringW, register_wide),
    HOOK(CORE2, DomainCreateA, create_domain),
    HOOK(CORE2, DomainCreateW, create_wide_domain),
};

/* A child must not inherit the lock from a thread that it does not have. */
static void free_lock(void)
{
    pthread_mutex_init(&lock, NULL);
}

static bool is_ready;

static void prepare(void)
{
    is_ready = pthread_key_create(&stack_key, free_stack) == 0 &&
               pthread_atfork(NULL, NULL, free_lock) == 0;
}

RS_EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table);

/* Each library that uses NVTX has a copy of it, and calls this once. */
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
    static pthread_once_t prepared = PTHREAD_ONCE_INIT;
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);

    if (!callbacks || !rs_backend_start(&rs_cuda_backend))
        return 0;
    pthread_once(&prepared, prepare);
    if (!is_ready)
        return 0;
    for (size_t i = 0; i < sizeof hooks / sizeof *hooks; i++) {
        NvtxFunctionTable table;
        unsigned size;

        if (callbacks->GetModuleFunctionTable(hooks[i].module, &table, &size) &&
            hooks[i].id < size && table[hooks[i].id])
            *table[hooks[i].id] = hooks[i].function;
    }
    return 1;
}
