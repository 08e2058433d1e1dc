/* sql/events.h: the virtual table `events`, over the events of all ranks, held as columns. */
#ifndef RS_SQL_EVENTS_H
#define RS_SQL_EVENTS_H

#include "base/sort.h"
#include "model/clock.h"
#include "run/job.h"

#include <sqlite3.h>

/* One rank's events, which lie together. */
struct rs_event_block {
    int32_t rank;
    size_t first, end;
    rs_keys by_start; /* made when a query first bounds start_ns */
    /* It is applied as times are read, so that drift changes no duration. */
    struct rs_clock clock;
};

/* Strings, tracks and launches are numbered over all ranks. A zeroed store is empty. */
struct rs_event_store {
    struct rs_events events;
    struct rs_strings strings;
    RS_VEC(struct rs_track) tracks;
    RS_VEC(struct rs_event_block) blocks; /* by rank */
    rs_keys by_launch; /* (launch, 0, event); made when a query first gives a launch_id */
    bool has_launch_order;

    bool is_loaded;
    bool is_aligned;
    /* SQLite's plans for a statement set these three. */
    bool is_wanted, wants_times;
    unsigned wanted_needs;
};

/* Reads the job, unless the store has what the statements so far want. Notes and warnings go to
 * `result`. */
enum rs_status rs_event_store_load(struct rs_event_store *store, struct rs_job *job,
                                   const struct rs_settings *settings, struct rs_error *error,
                                   struct rs_result *result);

void rs_event_store_free(struct rs_event_store *store);

/* Makes `events` known to the database. Returns SQLite's result code. */
int rs_event_table_register(sqlite3 *database, struct rs_event_store *store);

#endif
