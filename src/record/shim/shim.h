/* record/shim/shim.h: a preloaded library that exports a runtime's functions, and passes each call
 * on. It holds no runtime of its own, and does nothing until the program calls one. */
#ifndef RS_RECORD_SHIM_SHIM_H
#define RS_RECORD_SHIM_SHIM_H

#include "record/recorder.h"

/* One for each wrapper, named rs_shim_SYMBOL. */
struct rs_shim_function {
    struct rs_function counted;
    const char *symbol;
    void *wrapper;
    void *real;           /* the runtime's, once it is found */
    void *recorded;       /* the same, but NULL unless this back end is on */
    uint32_t *copy_names; /* see rs_copy_name */
};

struct rs_shim {
    struct rs_backend backend; /* its name also starts the name of each function */
    const char *title;
    const char *library; /* how the name of the runtime's file starts */
    int oldest, newest;  /* the numbers after its `.so.` whose functions we know */
    void (*after_fork_in_child)(void);
    struct rs_shim_function *const *functions; /* ends in NULL */
};

/* Each back end defines it. */
extern struct rs_shim rs_shim;

/* True inside a wrapper. Calls made there are the runtime's own, or ours, and are not recorded. */
extern _Thread_local bool rs_shim_busy __attribute__((tls_model("initial-exec")));

/* Finds the real function, and starts the back end. NULL if no loaded library has it. */
void *rs_shim_resolve(struct rs_shim_function *function);

/* Whether the runtime is `library`, not another implementation of its functions. */
bool rs_shim_is_vendors(void);

/* The runtime's function, for the back end's own calls. If there is none, it is one that fails.
 * It searches nothing, so it may be used under the lock. */
void *rs_shim_real(struct rs_shim_function *function);
#define RS_REAL(symbol) ((__typeof__(symbol) *)rs_shim_real(&rs_shim_##symbol))

/* Guards the back end's state. The program's own call is never made under it. */
void rs_shim_lock(void);
void rs_shim_unlock(void);

/* Runs `collect` at exit, as if inside a wrapper. Call it once the runtime is up, so that this
 * happens before the runtime goes down. Only the first call counts. */
void rs_shim_at_exit(void (*collect)(void));

void rs_shim_note(const char *text);

/* A command counts as lost for as long as it is in flight, so that a killed job reports it. */
static inline void rs_shim_presume_lost(void)
{
    rs_recorder_lose(RS_REC_LOSS_DEVICE, 1);
}

static inline void rs_shim_count_command(const struct rs_device_command *command)
{
    rs_device_add(&rs_shim.backend, command);
    rs_recorder_lose(RS_REC_LOSS_DEVICE, (uint64_t)-1);
}

/* Not inline: there are hundreds of wrappers, and every recorded process loads them. A call that
 * cannot be counted has no thread, and starts at 0. */
void rs_shim_begin(struct rs_call *call, struct rs_shim_function *function);
void rs_shim_end(struct rs_call *call, bool failed);

#endif
