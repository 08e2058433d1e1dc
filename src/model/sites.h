/* model/sites.h: where in the program a rank's time went, and what it got of its host. */
#ifndef RS_MODEL_SITES_H
#define RS_MODEL_SITES_H

#include "model/facet_layout.h"

/* The calls of one function from one place, or the samples that fell on one place. Several rows may
 * add up to one. They come with RS_NEED_SITES; samples also with RS_FACET_TOTALS. */
struct rs_site_total {
    enum rs_domain domain;
    uint32_t name; /* of a sample: its function, or else its module */
    uint32_t site; /* in words, as the events have it: "exchange (halo.c:42)" */
    uint32_t function, file, module;
    int32_t line;
    int64_t offset; /* in the module, as addr2line takes it */
    int64_t calls, total_ns, min_ns, max_ns, errors, bytes;
    bool communicates;   /* in the call itself, so that it may wait for other ranks */
    bool starts_or_ends; /* the communication library, which is no part of the job's time */
};

/* A call that reads, writes, opens or closes a file. */
struct rs_file_access {
    uint32_t event; /* an event's index */
};

/* A rank's calls on one file. It comes with RS_FACET_TOTALS. */
struct rs_file_total {
    uint32_t path, interface; /* "POSIX" or "MPI-IO" */
    int64_t calls, read_ns, write_ns, other_ns, read_bytes, written_bytes;
};

/* What the thread that makes a rank's calls got of the processors. */
struct rs_processor_use {
    uint32_t allowed; /* the processors that it may run on, in the syntax of base/ranges.h */
    int32_t online;   /* how many the host has */
    int64_t span_ns, cpu_ns;
    int64_t process_cpu_ns; /* of all threads */
    int64_t voluntary_switches, involuntary_switches;
    int64_t preempted_in_calls_ns,
        preempted_between_ns; /* it could have run, but had no processor */
    bool has_silent_threads;  /* of an OpenMP runtime that tells tools nothing */
    /* Of one that does: its threads, the time in parallel regions, and all threads' waits there. */
    int32_t threads;
    int64_t parallel_ns, thread_wait_ns;
};

struct rs_rank;

/* Makes the sums by site those of the events that are left. Samples have no times, so they go. */
void rs_sites_recount(struct rs_rank *rank);

#define RS_SITE_FACETS(X)                                                             \
    X(rs_site_total, site_totals, RS_STRING_FIELD(rs_site_total, name),               \
      RS_STRING_FIELD(rs_site_total, site), RS_STRING_FIELD(rs_site_total, function), \
      RS_STRING_FIELD(rs_site_total, file), RS_STRING_FIELD(rs_site_total, module))   \
    X(rs_file_access, file_accesses, RS_EVENT_FIELD(rs_file_access, event))           \
    X(rs_file_total, file_totals, RS_STRING_FIELD(rs_file_total, path),               \
      RS_STRING_FIELD(rs_file_total, interface))                                      \
    X(rs_processor_use, processor_uses, RS_STRING_FIELD(rs_processor_use, allowed))

#endif
