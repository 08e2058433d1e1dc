/* record/shim/shim.h: a library that puts wrappers in front of a runtime's functions, and passes
 * each call on. watch/watch.c loads it once the runtime is loaded. */
#ifndef RS_RECORD_SHIM_SHIM_H
#define RS_RECORD_SHIM_SHIM_H

#include "record/shim/attach.h"

/* One for each wrapper, named rs_shim_SYMBOL. */
struct rs_shim_function {
    struct rs_function counted;
    struct rs_replacement replaced;
    void *recorded;       /* the runtime's function, but NULL unless this back end is on */
    uint32_t *copy_names; /* see rs_copy_name */
};

struct rs_shim {
    struct rs_backend backend; /* as runtimes.h names it */
    int oldest, newest;        /* the numbers after its `.so.` whose functions we know */
    void (*after_fork_in_child)(void);
};

/* Each back end defines it. */
extern struct rs_shim rs_shim;

/* Starts the back end, and returns the real function. */
void *rs_shim_resolve(struct rs_shim_function *function);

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
void rs_shim_begin(struct rs_call *call, struct rs_shim_function *function, const void *caller);
void rs_shim_end(struct rs_call *call, bool failed);

#endif
