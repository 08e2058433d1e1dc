/* record/mpi/wrappers/rules.h: what the arguments of each MPI function mean.
 *
 * RULE_Name takes the function's arguments, in the standard's order, and gives a rule with its own
 * arguments (see wrappers.c). It also serves Name_c. ALWAYS_Name is a statement that runs first,
 * even for a call from within MPI or a callback, which is not recorded. */
#ifndef RS_RECORD_MPI_WRAPPERS_RULES_H
#define RS_RECORD_MPI_WRAPPERS_RULES_H

#include "record/mpi/wrappers/collectives.h"

/* Laid out as a table. NOLINTBEGIN(bugprone-macro-parentheses) */
// clang-format off

/* ---- Start and end ---- */

#define RULE_Init(...)                    init, 0
#define RULE_Init_thread(...)             init, 0
#define RULE_Session_init(info, handler, handle) session, handle
#define RULE_Finalize(...)                MANAGE(.handle = rs_mpi.world, .finalizes = true)
#define RULE_Session_finalize(...)        MANAGE(.handle = rs_mpi.no_comm, .finalizes = true)

/* Fortran bindings ask these for themselves, to learn the lengths of arrays. */
#define HIDE_FROM_BINDINGS \
    rs_hidden = rs_mpi_is_binding_helper(__builtin_return_address(0), rs_name)
#define ALWAYS_Comm_size(...)                  HIDE_FROM_BINDINGS
#define ALWAYS_Comm_remote_size(...)           HIDE_FROM_BINDINGS
#define ALWAYS_Comm_test_inter(...)            HIDE_FROM_BINDINGS
#define ALWAYS_Cartdim_get(...)                HIDE_FROM_BINDINGS
#define ALWAYS_Dist_graph_neighbors_count(...) HIDE_FROM_BINDINGS

#define ALWAYS_Type_free(type) rs_mpi_type_forget(type)

/* ---- Sends and receives ---- */

#define OUT(count, type, to, tag)  .out = {true, {count, type}, to, tag}
#define IN(count, type, from, tag) .in = {true, {count, type}, from, tag}
#define WAITING(...)               (struct rs_mpi_exchange){RS_MPI_BLOCKING, __VA_ARGS__}
#define RECEIVING(...)             WAITING(__VA_ARGS__, .own_status = &(MPI_Status){0})
#define POSTING(how, req, ...)     (struct rs_mpi_exchange){RS_MPI_##how, __VA_ARGS__, .request = req}

#define SEND(buf, n, type, to, tag, comm) \
    exchange, WAITING(OUT(n, type, to, tag), .handle = comm), NULL
#define POST(how, side, buf, n, type, rank, tag, comm, req) \
    exchange, POSTING(how, req, side(n, type, rank, tag), .handle = comm), NULL

#define RULE_Send(...)        SEND(__VA_ARGS__)
#define RULE_Bsend(...)       SEND(__VA_ARGS__)
#define RULE_Ssend(...)       SEND(__VA_ARGS__)
#define RULE_Rsend(...)       SEND(__VA_ARGS__)
#define RULE_Isend(...)       POST(NONBLOCKING, OUT, __VA_ARGS__)
#define RULE_Ibsend(...)      POST(NONBLOCKING, OUT, __VA_ARGS__)
#define RULE_Issend(...)      POST(NONBLOCKING, OUT, __VA_ARGS__)
#define RULE_Irsend(...)      POST(NONBLOCKING, OUT, __VA_ARGS__)
#define RULE_Irecv(...)       POST(NONBLOCKING, IN, __VA_ARGS__)
#define RULE_Send_init(...)   POST(PERSISTENT, OUT, __VA_ARGS__)
#define RULE_Bsend_init(...)  POST(PERSISTENT, OUT, __VA_ARGS__)
#define RULE_Ssend_init(...)  POST(PERSISTENT, OUT, __VA_ARGS__)
#define RULE_Rsend_init(...)  POST(PERSISTENT, OUT, __VA_ARGS__)
#define RULE_Recv_init(...)   POST(PERSISTENT, IN, __VA_ARGS__)

#define RULE_Recv(buf, n, type, from, tag, comm, status) \
    exchange, RECEIVING(IN(n, type, from, tag), .handle = comm), &status
#define RULE_Sendrecv(sbuf, sn, stype, to, stag, rbuf, rn, rtype, from, rtag, comm, status) \
    exchange, RECEIVING(OUT(sn, stype, to, stag), IN(rn, rtype, from, rtag), .handle = comm), &status
#define RULE_Sendrecv_replace(buf, n, type, to, stag, from, rtag, comm, status) \
    RULE_Sendrecv(buf, n, type, to, stag, buf, n, type, from, rtag, comm, status)

/* MPICH 4.0 leaves the status of these empty. */
#define RULE_Isendrecv(sbuf, sn, stype, to, stag, rbuf, rn, rtype, from, rtag, comm, req) \
    exchange, POSTING(NONBLOCKING, req, OUT(sn, stype, to, stag), IN(rn, rtype, from, rtag), \
                      .as_posted = true, .handle = comm), NULL
#define RULE_Isendrecv_replace(buf, n, type, to, stag, from, rtag, comm, req) \
    RULE_Isendrecv(buf, n, type, to, stag, buf, n, type, from, rtag, comm, req)

#define RULE_Psend_init(buf, parts, n, type, to, tag, comm, info, req) \
    POST(PERSISTENT, OUT, buf, parts * n, type, to, tag, comm, req)
#define RULE_Precv_init(buf, parts, n, type, from, tag, comm, info, req) \
    exchange, POSTING(PERSISTENT, req, IN(parts * n, type, from, tag), .as_posted = true, \
                      .handle = comm), NULL

#define PROBE(from, tag, comm, found, message) \
    probe, (struct rs_mpi_probe){comm, from, found, message}, tag
#define RULE_Probe(from, tag, comm, status)                   PROBE(from, tag, comm, NULL, NULL)
#define RULE_Mprobe(from, tag, comm, message, status)         PROBE(from, tag, comm, NULL, message)
#define RULE_Improbe(from, tag, comm, found, message, status) PROBE(from, tag, comm, found, message)

#define MATCHED(n, type) IN(n, type, MPI_ANY_SOURCE, MPI_ANY_TAG)
#define RULE_Mrecv(buf, n, type, message, status) \
    exchange, rs_mpi_matched(RECEIVING(MATCHED(n, type)), message), &status
#define RULE_Imrecv(buf, n, type, message, req) \
    exchange, rs_mpi_matched(POSTING(NONBLOCKING, req, MATCHED(n, type)), message), NULL

/* ---- Requests ---- */

#define RULE_Start(req)          start, 1, req
#define RULE_Startall(n, reqs)   start, n, reqs
#define ALWAYS_Request_free(req) rs_mpi_request_forget(req)

#define WAIT(which, ...) complete, true, RS_MPI_##which, __VA_ARGS__
#define TEST(which, ...) complete, false, RS_MPI_##which, __VA_ARGS__
#define RULE_Wait(req, status)                     wait, req, &status, &(MPI_Status){0}
#define RULE_Waitany(n, reqs, at, status)          WAIT(ONE, n, reqs, NULL, at, &status)
#define RULE_Waitall(n, reqs, statuses)            WAIT(ALL, n, reqs, NULL, NULL, &statuses)
#define RULE_Waitsome(n, reqs, done, at, statuses) WAIT(SOME, n, reqs, done, at, &statuses)
#define RULE_Test(req, done, status)               TEST(ONE, 1, req, done, NULL, &status)
#define RULE_Testany(n, reqs, at, done, status)    TEST(ONE, n, reqs, done, at, &status)
#define RULE_Testall(n, reqs, done, statuses)      TEST(ALL, n, reqs, done, NULL, &statuses)
#define RULE_Testsome(n, reqs, done, at, statuses) TEST(SOME, n, reqs, done, at, &statuses)

/* ---- Collectives ----
 *
 * A shape takes a mode and the blocking call's arguments, followed by whatever the other two forms
 * add: a request, or an info and a request. */

#define COUNTS(array) \
    .counts = _Generic(array, const int *: array, default: NULL), \
    .large_counts = _Generic(array, const MPI_Count *: array, default: NULL)
#define EQUAL(n, t)     {.count = n, .type = t}
#define VARIED(ns, t)   {COUNTS(ns), .type = t}
#define TYPED(ns, ts)   {COUNTS(ns), .types = ts}
#define NO_ROOT         MPI_UNDEFINED

#define BLOCKING(...)          RS_MPI_BLOCKING, NULL
#define NONBLOCKING(req)       RS_MPI_NONBLOCKING, req
#define PERSISTENT(info, req)  RS_MPI_PERSISTENT, req
#define COLLECTIVE(mode, op, comm, root, sbuf, ...) \
    collective, mode, &(struct rs_mpi_collective_arguments){ \
        RS_REC_OP_##op, comm, root, (const void *)sbuf == MPI_IN_PLACE, __VA_ARGS__}

#define BARRIER(mode, comm, ...) \
    COLLECTIVE(mode(__VA_ARGS__), BARRIER, comm, NO_ROOT, NULL, {0})
#define BCAST(mode, buf, n, type, root, comm, ...) \
    COLLECTIVE(mode(__VA_ARGS__), BROADCAST, comm, root, NULL, EQUAL(n, type))
#define REDUCE(mode, sbuf, rbuf, n, type, op, root, comm, ...) \
    COLLECTIVE(mode(__VA_ARGS__), REDUCE, comm, root, NULL, EQUAL(n, type))
#define ALLREDUCE(mode, sbuf, rbuf, n, type, op, comm, ...) \
    COLLECTIVE(mode(__VA_ARGS__), ALL_REDUCE, comm, NO_ROOT, NULL, EQUAL(n, type))
#define PREFIX(mode, sbuf, rbuf, n, type, op, comm, ...) \
    COLLECTIVE(mode(__VA_ARGS__), SCAN, comm, NO_ROOT, NULL, EQUAL(n, type))
#define REDUCE_SCATTERV(mode, sbuf, rbuf, ns, type, op, comm, ...) \
    COLLECTIVE(mode(__VA_ARGS__), REDUCE_SCATTER, comm, NO_ROOT, NULL, VARIED(ns, type))
#define REDUCE_SCATTER_BLOCK(mode, sbuf, rbuf, n, type, op, comm, ...) \
    COLLECTIVE(mode(__VA_ARGS__), REDUCE_SCATTER, comm, NO_ROOT, NULL, EQUAL(n, type))
#define ROOTED(op, mode, sbuf, sn, st, rbuf, rn, rt, root, comm, ...) \
    COLLECTIVE(mode(__VA_ARGS__), op, comm, root, sbuf, EQUAL(sn, st), EQUAL(rn, rt))
#define GATHERV(mode, sbuf, sn, st, rbuf, rns, at, rt, root, comm, ...) \
    COLLECTIVE(mode(__VA_ARGS__), GATHER, comm, root, sbuf, EQUAL(sn, st), VARIED(rns, rt))
#define SCATTERV(mode, sbuf, sns, at, st, rbuf, rn, rt, root, comm, ...) \
    COLLECTIVE(mode(__VA_ARGS__), SCATTER, comm, root, NULL, VARIED(sns, st))
#define EACH(op, mode, sbuf, sn, st, rbuf, rn, rt, comm, ...) \
    COLLECTIVE(mode(__VA_ARGS__), op, comm, NO_ROOT, sbuf, EQUAL(sn, st), EQUAL(rn, rt))
#define EACH_GATHERV(op, mode, sbuf, sn, st, rbuf, rns, at, rt, comm, ...) \
    COLLECTIVE(mode(__VA_ARGS__), op, comm, NO_ROOT, sbuf, EQUAL(sn, st), VARIED(rns, rt))
#define EACH_V(op, mode, sbuf, sns, sat, st, rbuf, rns, rat, rt, comm, ...) \
    COLLECTIVE(mode(__VA_ARGS__), op, comm, NO_ROOT, sbuf, VARIED(sns, st), VARIED(rns, rt))
#define EACH_W(op, mode, sbuf, sns, sat, sts, rbuf, rns, rat, rts, comm, ...) \
    COLLECTIVE(mode(__VA_ARGS__), op, comm, NO_ROOT, sbuf, TYPED(sns, sts), TYPED(rns, rts))

#define UNIFORM(op, comm, root, ...) \
    uniform, RS_REC_OP_##op, comm, root, (struct rs_mpi_data){__VA_ARGS__}
#define RULE_Barrier(comm)                               UNIFORM(BARRIER, comm, NO_ROOT, 0)
#define RULE_Bcast(buf, n, type, root, comm)             UNIFORM(BROADCAST, comm, root, n, type)
#define RULE_Reduce(sbuf, rbuf, n, type, op, root, comm) UNIFORM(REDUCE, comm, root, n, type)
#define RULE_Allreduce(sbuf, rbuf, n, type, op, comm)    UNIFORM(ALL_REDUCE, comm, NO_ROOT, n, type)

#define RULE_Scan(...)                       PREFIX(BLOCKING, __VA_ARGS__, 0)
#define RULE_Exscan(...)                     PREFIX(BLOCKING, __VA_ARGS__, 0)
#define RULE_Reduce_scatter(...)             REDUCE_SCATTERV(BLOCKING, __VA_ARGS__, 0)
#define RULE_Reduce_scatter_block(...)       REDUCE_SCATTER_BLOCK(BLOCKING, __VA_ARGS__, 0)
#define RULE_Gather(...)                     ROOTED(GATHER, BLOCKING, __VA_ARGS__, 0)
#define RULE_Gatherv(...)                    GATHERV(BLOCKING, __VA_ARGS__, 0)
#define RULE_Scatter(...)                    ROOTED(SCATTER, BLOCKING, __VA_ARGS__, 0)
#define RULE_Scatterv(...)                   SCATTERV(BLOCKING, __VA_ARGS__, 0)
#define RULE_Allgather(...)                  EACH(ALL_GATHER, BLOCKING, __VA_ARGS__, 0)
#define RULE_Allgatherv(...)                 EACH_GATHERV(ALL_GATHER, BLOCKING, __VA_ARGS__, 0)
#define RULE_Alltoall(...)                   EACH(ALL_TO_ALL, BLOCKING, __VA_ARGS__, 0)
#define RULE_Alltoallv(...)                  EACH_V(ALL_TO_ALL, BLOCKING, __VA_ARGS__, 0)
#define RULE_Alltoallw(...)                  EACH_W(ALL_TO_ALL, BLOCKING, __VA_ARGS__, 0)
#define RULE_Neighbor_allgather(...)         EACH(NEIGHBOR, BLOCKING, __VA_ARGS__, 0)
#define RULE_Neighbor_allgatherv(...)        EACH_GATHERV(NEIGHBOR, BLOCKING, __VA_ARGS__, 0)
#define RULE_Neighbor_alltoall(...)          EACH(NEIGHBOR, BLOCKING, __VA_ARGS__, 0)
#define RULE_Neighbor_alltoallv(...)         EACH_V(NEIGHBOR, BLOCKING, __VA_ARGS__, 0)
#define RULE_Neighbor_alltoallw(...)         EACH_W(NEIGHBOR, BLOCKING, __VA_ARGS__, 0)

#define RULE_Ibarrier(...)                   BARRIER(NONBLOCKING, __VA_ARGS__)
#define RULE_Ibcast(...)                     BCAST(NONBLOCKING, __VA_ARGS__)
#define RULE_Ireduce(...)                    REDUCE(NONBLOCKING, __VA_ARGS__)
#define RULE_Iallreduce(...)                 ALLREDUCE(NONBLOCKING, __VA_ARGS__)
#define RULE_Iscan(...)                      PREFIX(NONBLOCKING, __VA_ARGS__)
#define RULE_Iexscan(...)                    PREFIX(NONBLOCKING, __VA_ARGS__)
#define RULE_Ireduce_scatter(...)            REDUCE_SCATTERV(NONBLOCKING, __VA_ARGS__)
#define RULE_Ireduce_scatter_block(...)      REDUCE_SCATTER_BLOCK(NONBLOCKING, __VA_ARGS__)
#define RULE_Igather(...)                    ROOTED(GATHER, NONBLOCKING, __VA_ARGS__)
#define RULE_Igatherv(...)                   GATHERV(NONBLOCKING, __VA_ARGS__)
#define RULE_Iscatter(...)                   ROOTED(SCATTER, NONBLOCKING, __VA_ARGS__)
#define RULE_Iscatterv(...)                  SCATTERV(NONBLOCKING, __VA_ARGS__)
#define RULE_Iallgather(...)                 EACH(ALL_GATHER, NONBLOCKING, __VA_ARGS__)
#define RULE_Iallgatherv(...)                EACH_GATHERV(ALL_GATHER, NONBLOCKING, __VA_ARGS__)
#define RULE_Ialltoall(...)                  EACH(ALL_TO_ALL, NONBLOCKING, __VA_ARGS__)
#define RULE_Ialltoallv(...)                 EACH_V(ALL_TO_ALL, NONBLOCKING, __VA_ARGS__)
#define RULE_Ialltoallw(...)                 EACH_W(ALL_TO_ALL, NONBLOCKING, __VA_ARGS__)
#define RULE_Ineighbor_allgather(...)        EACH(NEIGHBOR, NONBLOCKING, __VA_ARGS__)
#define RULE_Ineighbor_allgatherv(...)       EACH_GATHERV(NEIGHBOR, NONBLOCKING, __VA_ARGS__)
#define RULE_Ineighbor_alltoall(...)         EACH(NEIGHBOR, NONBLOCKING, __VA_ARGS__)
#define RULE_Ineighbor_alltoallv(...)        EACH_V(NEIGHBOR, NONBLOCKING, __VA_ARGS__)
#define RULE_Ineighbor_alltoallw(...)        EACH_W(NEIGHBOR, NONBLOCKING, __VA_ARGS__)

#define RULE_Barrier_init(...)               BARRIER(PERSISTENT, __VA_ARGS__)
#define RULE_Bcast_init(...)                 BCAST(PERSISTENT, __VA_ARGS__)
#define RULE_Reduce_init(...)                REDUCE(PERSISTENT, __VA_ARGS__)
#define RULE_Allreduce_init(...)             ALLREDUCE(PERSISTENT, __VA_ARGS__)
#define RULE_Scan_init(...)                  PREFIX(PERSISTENT, __VA_ARGS__)
#define RULE_Exscan_init(...)                PREFIX(PERSISTENT, __VA_ARGS__)
#define RULE_Reduce_scatter_init(...)        REDUCE_SCATTERV(PERSISTENT, __VA_ARGS__)
#define RULE_Reduce_scatter_block_init(...)  REDUCE_SCATTER_BLOCK(PERSISTENT, __VA_ARGS__)
#define RULE_Gather_init(...)                ROOTED(GATHER, PERSISTENT, __VA_ARGS__)
#define RULE_Gatherv_init(...)               GATHERV(PERSISTENT, __VA_ARGS__)
#define RULE_Scatter_init(...)               ROOTED(SCATTER, PERSISTENT, __VA_ARGS__)
#define RULE_Scatterv_init(...)              SCATTERV(PERSISTENT, __VA_ARGS__)
#define RULE_Allgather_init(...)             EACH(ALL_GATHER, PERSISTENT, __VA_ARGS__)
#define RULE_Allgatherv_init(...)            EACH_GATHERV(ALL_GATHER, PERSISTENT, __VA_ARGS__)
#define RULE_Alltoall_init(...)              EACH(ALL_TO_ALL, PERSISTENT, __VA_ARGS__)
#define RULE_Alltoallv_init(...)             EACH_V(ALL_TO_ALL, PERSISTENT, __VA_ARGS__)
#define RULE_Alltoallw_init(...)             EACH_W(ALL_TO_ALL, PERSISTENT, __VA_ARGS__)
#define RULE_Neighbor_allgather_init(...)    EACH(NEIGHBOR, PERSISTENT, __VA_ARGS__)
#define RULE_Neighbor_allgatherv_init(...)   EACH_GATHERV(NEIGHBOR, PERSISTENT, __VA_ARGS__)
#define RULE_Neighbor_alltoall_init(...)     EACH(NEIGHBOR, PERSISTENT, __VA_ARGS__)
#define RULE_Neighbor_alltoallv_init(...)    EACH_V(NEIGHBOR, PERSISTENT, __VA_ARGS__)
#define RULE_Neighbor_alltoallw_init(...)    EACH_W(NEIGHBOR, PERSISTENT, __VA_ARGS__)

/* ---- Communicators ---- */

#define MANAGE(...)           manage, (struct rs_mpi_manage){__VA_ARGS__}
#define MAKE(how, comm, made) MANAGE(.handle = comm, .new_comm = made, .origin = RS_MPI_##how)
#define MAKE_ALONE(made)      MAKE(ORPHAN, rs_mpi.no_comm, made)
#define DUPLICATE_LATER(comm, made, req) \
    MANAGE(.handle = comm, .new_comm = made, .origin = RS_MPI_DUPLICATE, .request = req)

#define RULE_Comm_dup(comm, made)                             MAKE(DUPLICATE, comm, made)
#define RULE_Comm_dup_with_info(comm, info, made)             MAKE(DUPLICATE, comm, made)
#define RULE_Comm_idup(comm, made, req)                       DUPLICATE_LATER(comm, made, req)
#define RULE_Comm_idup_with_info(comm, info, made, req)       DUPLICATE_LATER(comm, made, req)
#define RULE_Comm_create(comm, group, made)                   MAKE(CHILD, comm, made)
#define RULE_Comm_split(comm, color, key, made)               MAKE(CHILD, comm, made)
#define RULE_Comm_split_type(comm, type, key, info, made)     MAKE(CHILD, comm, made)
#define RULE_Intercomm_merge(comm, high, made)                MAKE(CHILD, comm, made)
#define RULE_Cart_create(comm, n, dims, wraps, reorder, made) MAKE(CHILD, comm, made)
#define RULE_Cart_sub(comm, kept, made)                       MAKE(CHILD, comm, made)
#define RULE_Graph_create(comm, n, at, edges, reorder, made)  MAKE(CHILD, comm, made)
#define RULE_Comm_create_group(comm, group, tag, made)        MAKE_ALONE(made)
#define RULE_Comm_join(socket, made)                          MAKE_ALONE(made)
#define RULE_Comm_accept(port, info, root, comm, made)        MAKE(ORPHAN, comm, made)
#define RULE_Comm_connect(port, info, root, comm, made)       MAKE(ORPHAN, comm, made)
#define RULE_Comm_set_name(comm, text)                        name, comm, text
#define ALWAYS_Comm_free(comm)                                rs_mpi_comm_forget(comm)
#define ALWAYS_Comm_disconnect(comm)                          rs_mpi_comm_forget(comm)
#define RULE_Dist_graph_create(comm, n, from, degrees, to, weights, info, reorder, made) \
    MAKE(CHILD, comm, made)
#define RULE_Dist_graph_create_adjacent(comm, n, from, fw, m, to, tw, info, reorder, made) \
    MAKE(CHILD, comm, made)
#define RULE_Intercomm_create(comm, leader, bridge, remote_leader, tag, made) \
    MAKE(ORPHAN, comm, made)
#define RULE_Comm_spawn(command, argv, n, info, root, comm, made, errors) \
    MAKE(ORPHAN, comm, made)
#define RULE_Comm_spawn_multiple(n, commands, argvs, ns, infos, root, comm, made, errors) \
    MAKE(ORPHAN, comm, made)
#define RULE_Comm_create_from_group(group, tag, info, handler, made) \
    MAKE_ALONE(made)
#define RULE_Intercomm_create_from_groups(own, leader, other, remote, tag, info, handler, made) \
    MAKE_ALONE(made)

/* ---- One-sided calls ---- */

#define WINDOW(comm, made) MANAGE(.handle = comm, .new_window = made)
#define RULE_Win_create(base, size, unit, info, comm, made)          WINDOW(comm, made)
#define RULE_Win_allocate(size, unit, info, comm, base, made)        WINDOW(comm, made)
#define RULE_Win_allocate_shared(size, unit, info, comm, base, made) WINDOW(comm, made)
#define RULE_Win_create_dynamic(info, comm, made)                    WINDOW(comm, made)
#define ALWAYS_Win_free(win)                                         rs_mpi_window_forget(win)
#define RULE_Win_fence(flags, win) MANAGE(.comm = rs_mpi_window(win), .handle = rs_mpi.no_comm)

#define ACCESS(win, to, ...) access, (struct rs_mpi_access){win, to, __VA_ARGS__}
#define PUTS(when, n, type)  .puts = when, .put = {n, type}
#define GETS(n, type)        .gets = true, .got = {n, type}
#define RULE_Win_lock(kind, to, flags, win) ACCESS(win, to, false)
#define RULE_Win_unlock(to, win)            ACCESS(win, to, false)
#define RULE_Win_flush(to, win)             ACCESS(win, to, false)
#define RULE_Win_flush_local(to, win)       ACCESS(win, to, false)
#define RULE_Put(...)                       RULE_Rput(__VA_ARGS__, NULL)
#define RULE_Get(...)                       RULE_Rget(__VA_ARGS__, NULL)
#define RULE_Accumulate(...)                RULE_Raccumulate(__VA_ARGS__, NULL)
#define RULE_Get_accumulate(...)            RULE_Rget_accumulate(__VA_ARGS__, NULL)
#define RULE_Rput(buf, n, type, to, at, tn, tt, win, req) \
    ACCESS(win, to, PUTS(true, n, type), .request = req)
#define RULE_Rget(buf, n, type, to, at, tn, tt, win, req) \
    ACCESS(win, to, GETS(n, type), .request = req)
#define RULE_Raccumulate(buf, n, type, to, at, tn, tt, op, win, req) \
    ACCESS(win, to, PUTS(true, n, type), .request = req)
#define RULE_Rget_accumulate(buf, n, type, rbuf, rn, rt, to, at, tn, tt, op, win, req) \
    ACCESS(win, to, PUTS(op != rs_mpi.no_op, n, type), GETS(rn, rt), .request = req)
#define RULE_Fetch_and_op(buf, rbuf, type, to, at, op, win) \
    ACCESS(win, to, PUTS(op != rs_mpi.no_op, 1, type), GETS(1, type))
#define RULE_Compare_and_swap(buf, expected, rbuf, type, to, at, win) \
    ACCESS(win, to, PUTS(true, 1, type), GETS(1, type))

/* ---- Files ---- */

#define RULE_File_open(comm, name, mode, info, made) \
    MANAGE(.handle = comm, .new_file = made, .path = name)

#define READ(file_, buf, n, type, status) \
    file, (struct rs_mpi_file){file_, RS_REC_READS, {n, type}}, &status, &(MPI_Status){0}
#define BEGIN(direction, file_, buf, n, type, ...) \
    file, (struct rs_mpi_file){file_, RS_REC_##direction, {n, type}}, NULL, NULL
#define OTHER(file_) BEGIN(OTHER_ACCESS, file_, NULL, 0, 0, 0)

#define RULE_File_close(file)                       OTHER(file ? *file : 0)
#define RULE_File_sync(file)                        OTHER(file)
#define RULE_File_set_size(file, ...)               OTHER(file)
#define RULE_File_set_view(file, ...)               OTHER(file)
#define RULE_File_preallocate(file, ...)            OTHER(file)
#define RULE_File_read_all_end(file, ...)           OTHER(file)
#define RULE_File_read_at_all_end(file, ...)        OTHER(file)
#define RULE_File_write_all_end(file, ...)          OTHER(file)
#define RULE_File_write_at_all_end(file, ...)       OTHER(file)
#define RULE_File_read(...)                         READ(__VA_ARGS__)
#define RULE_File_read_all(...)                     READ(__VA_ARGS__)
#define RULE_File_read_shared(...)                  READ(__VA_ARGS__)
#define RULE_File_read_ordered(...)                 READ(__VA_ARGS__)
#define RULE_File_read_at(file, at, ...)            READ(file, __VA_ARGS__)
#define RULE_File_read_at_all(file, at, ...)        READ(file, __VA_ARGS__)
#define RULE_File_iread(...)                        BEGIN(READS, __VA_ARGS__, 0)
#define RULE_File_iread_all(...)                    BEGIN(READS, __VA_ARGS__, 0)
#define RULE_File_iread_shared(...)                 BEGIN(READS, __VA_ARGS__, 0)
#define RULE_File_read_all_begin(...)               BEGIN(READS, __VA_ARGS__, 0)
#define RULE_File_read_ordered_begin(...)           BEGIN(READS, __VA_ARGS__, 0)
#define RULE_File_iread_at(file, at, ...)           BEGIN(READS, file, __VA_ARGS__, 0)
#define RULE_File_iread_at_all(file, at, ...)       BEGIN(READS, file, __VA_ARGS__, 0)
#define RULE_File_read_at_all_begin(file, at, ...)  BEGIN(READS, file, __VA_ARGS__, 0)
#define RULE_File_write(...)                        BEGIN(WRITES, __VA_ARGS__, 0)
#define RULE_File_write_all(...)                    BEGIN(WRITES, __VA_ARGS__, 0)
#define RULE_File_write_shared(...)                 BEGIN(WRITES, __VA_ARGS__, 0)
#define RULE_File_write_ordered(...)                BEGIN(WRITES, __VA_ARGS__, 0)
#define RULE_File_iwrite(...)                       BEGIN(WRITES, __VA_ARGS__, 0)
#define RULE_File_iwrite_all(...)                   BEGIN(WRITES, __VA_ARGS__, 0)
#define RULE_File_iwrite_shared(...)                BEGIN(WRITES, __VA_ARGS__, 0)
#define RULE_File_write_all_begin(...)              BEGIN(WRITES, __VA_ARGS__, 0)
#define RULE_File_write_ordered_begin(...)          BEGIN(WRITES, __VA_ARGS__, 0)
#define RULE_File_write_at(file, at, ...)           BEGIN(WRITES, file, __VA_ARGS__, 0)
#define RULE_File_write_at_all(file, at, ...)       BEGIN(WRITES, file, __VA_ARGS__, 0)
#define RULE_File_iwrite_at(file, at, ...)          BEGIN(WRITES, file, __VA_ARGS__, 0)
#define RULE_File_iwrite_at_all(file, at, ...)      BEGIN(WRITES, file, __VA_ARGS__, 0)
#define RULE_File_write_at_all_begin(file, at, ...) BEGIN(WRITES, file, __VA_ARGS__, 0)

// clang-format on
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
