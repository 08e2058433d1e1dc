/* read/recording/progress.c: which of a process's doings show that it advances.
 *
 * A hung program is rarely silent: watchdogs ask for errors and events, and poll loops ask for
 * ranks and times. So a call counts only if its name says that it launches, copies, communicates or
 * has waited. */
#include "read/recording/recording.h"

enum {
    FILE_BLOCK_BYTES = 1 << 20
};

static bool contains_any(const char *name, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcasestr(name, words[i]))
            return true;
    return false;
}

static bool call_is_progress(const char *name)
{
    static const char *const doing[] = {
        /* Launches and copies. */
        "launch", "enqueue", "append", "execute", "memcpy", "memset", "omp parallel", "omp teams",
        "omp for", "omp task", "omp target",
        /* Waits. */
        "synchronize", "wait", "finish", "barrier", "fence",
        /* Communication. What moves bytes also counts through its traffic. */
        "send", "recv", "probe", "cast", "reduce", "gather", "scatter", "alltoall", "scan",
        "signal", "MPI_Start", "MPI_File_", "_create", "_split", "_dup", "CommInit", "CommSplit"};
    static const char *const asking[] = {
        "get", "query", "iprobe", "improbe", "MPI_Type_", "MPI_Info_", "FenceReset",
        /* Level Zero's waits have a time limit, and a poll loop may take a lock. The commands that
         * have ended count instead. */
        "HostSynchronize", "QueueSynchronize", "lock wait", "critical wait", "atomic wait"};

    return contains_any(name, doing, RS_COUNT(doing)) &&
           (strstr(name, "omp target") || !contains_any(name, asking, RS_COUNT(asking)));
}

void rs_count_work(const struct rs_recording *recording, struct rs_process *process)
{
    /* It stands still only while its host and its devices all do. */
    for (size_t i = 0; i < recording->courses.count; i++) {
        int64_t pause_ns = rs_min(rs_max(recording->courses.items[i].stored->longest_pause_ns, 0),
                                  RS_TIME_MAX_NS >> 4);

        process->longest_pause_ns = i == 0 ? pause_ns : rs_min(process->longest_pause_ns, pause_ns);
    }
    /* A checkpoint or a data set moves whole blocks, and a watchdog's log hardly ever fills one. */
    for (size_t i = 0; i < recording->files.count; i++)
        for (size_t j = 0; j < RS_REC_ACCESSES; j++)
            process->progress = rs_add(
                process->progress,
                rs_stored_amount(recording->files.items[i]->accesses[j].bytes / FILE_BLOCK_BYTES));
    for (size_t i = 0; i < recording->totals.count; i++) {
        const struct rs_rec_total *row = recording->totals.items[i];
        const char *name = rs_recording_name(recording, row->name);
        bool is_call = row->measure == RS_REC_CALL_TICKS;

        if (row->detail || row->measure == RS_REC_RANGE_TICKS)
            continue;
        if (is_call)
            process->calls = rs_add(process->calls, rs_stored_amount(row->count));
        /* A row without a name holds calls of any kind. */
        if (!is_call || !name || call_is_progress(name))
            process->progress =
                rs_add(process->progress, rs_stored_amount(row->count - row->errors));
    }
}
