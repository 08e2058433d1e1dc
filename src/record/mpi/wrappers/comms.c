/* record/mpi/wrappers/comms.c: see comms.h.
 *
 * An id is a hash of the members, of the parent's id, and of how many children the parent had
 * before. MPI makes all ranks create a parent's children in the same order. */
#include "record/mpi/wrappers/comms.h"

#include <stdlib.h>

enum {
    MAX_STORED_RANKS = 16 << 20
};

static struct rs_mpi_members nobody;
struct rs_mpi_comm rs_mpi_unknown = {.members = &nobody, .peers = &nobody};
struct rs_mpi_comm *rs_mpi_world = &rs_mpi_unknown;

static struct rs_handles comms, windows, member_lists;
static struct rs_handle *spare_comms;
static size_t stored_ranks;
static MPI_Group world_group;
static bool has_world_group;

/* Lists of small numbers must not collide, so every bit goes through SplitMix64's finaliser. */
static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) + 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
    hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
    return hash ^ hash >> 31;
}

/* ---- Members ---- */

/* Takes `fresh`, and returns the one object for its list. */
static struct rs_mpi_members *share_members(struct rs_mpi_members *fresh)
{
    size_t bytes = (size_t)fresh->size * sizeof *fresh->ranks;
    uint64_t hash = 0;

    for (int i = 0; i < fresh->size; i++)
        hash = mix(hash, (uint32_t)fresh->ranks[i]);
    rs_mpi_lock();
    struct rs_mpi_members *known = rs_handles_find(&member_lists, hash, UINT64_MAX);
    if (known && (known->size != fresh->size || memcmp(known->ranks, fresh->ranks, bytes) != 0))
        known = NULL;
    if (!known && stored_ranks < MAX_STORED_RANKS &&
        rs_handles_insert(&member_lists, &fresh->handle, hash)) {
        fresh->number = rs_members_add(fresh->ranks, (uint32_t)fresh->size);
        stored_ranks += (size_t)fresh->size + sizeof *fresh;
        known = fresh;
    }
    rs_mpi_unlock();
    if (known != fresh)
        free(fresh);
    return known ? known : &nobody;
}

/* Translating takes Open MPI quadratic time, which the world itself can do without. */
static struct rs_mpi_members *list_members(MPI_Group group, bool is_world)
{
    int size = 0;

    rs_mpi.Group_size(group, &size);
    struct rs_mpi_members *members = calloc(1, sizeof *members + (size_t)size * sizeof(int32_t));
    int *positions = calloc((size_t)size + 1, sizeof *positions);
    if (!members || !positions) {
        free(members);
        free(positions);
        return &nobody;
    }
    members->size = size;
    for (int i = 0; i < size; i++)
        members->ranks[i] = positions[i] = i;
    if (!is_world)
        rs_mpi.Group_translate_ranks(group, size, positions, world_group, members->ranks);
    for (int i = 0; i < size; i++)
        if (members->ranks[i] < 0)
            members->ranks[i] = RS_REC_NONE;
    free(positions);
    return share_members(members);
}

static struct rs_mpi_members *ask_members(MPI_Comm handle, int (*get_group)(MPI_Comm, MPI_Group *))
{
    MPI_Group group;

    if (get_group(handle, &group) != MPI_SUCCESS)
        return &nobody;
    struct rs_mpi_members *members = list_members(group, handle == rs_mpi.world);
    rs_mpi.Group_free(&group);
    return members;
}

/* ---- The tables ---- */

static struct rs_mpi_comm *look_up(const struct rs_handles *table, uintptr_t key)
{
    rs_mpi_lock();
    struct rs_mpi_comm *comm = rs_handles_find(table, key, UINT64_MAX);
    rs_mpi_unlock();
    return comm ? comm : &rs_mpi_unknown;
}

struct rs_mpi_comm *rs_mpi_comm_look_up(MPI_Comm handle)
{
    return look_up(&comms, RS_HANDLE_KEY(handle));
}

struct rs_mpi_comm *rs_mpi_window(MPI_Win handle)
{
    return look_up(&windows, RS_HANDLE_KEY(handle));
}

static void forget(struct rs_handles *table, uintptr_t key)
{
    rs_mpi_lock();
    struct rs_mpi_comm *comm = rs_handles_find(table, key, UINT64_MAX);
    if (comm && comm != rs_mpi_world) {
        rs_handles_remove(table, &comm->handle);
        rs_group_close(comm->group);
        free(comm->neighbors);
        comm->neighbors = NULL;
        comm->handle.next = spare_comms;
        spare_comms = &comm->handle;
    }
    rs_mpi_unlock();
}

void rs_mpi_comm_forget(const MPI_Comm *handle)
{
    if (handle)
        forget(&comms, RS_HANDLE_KEY(*handle));
}

void rs_mpi_window_forget(const MPI_Win *handle)
{
    if (handle)
        forget(&windows, RS_HANDLE_KEY(*handle));
}

static struct rs_mpi_comm *remember(struct rs_handles *table, uintptr_t key,
                                    struct rs_mpi_comm model)
{
    forget(table, key);
    model.group = rs_group_open(&rs_mpi.backend, model.id, model.members->number,
                                model.inter ? model.peers->number : 0);
    model.number = model.group ? model.group->number : 0;
    rs_mpi_lock();
    struct rs_mpi_comm *comm =
        spare_comms ? (struct rs_mpi_comm *)spare_comms : malloc(sizeof *comm);
    if (spare_comms)
        spare_comms = spare_comms->next;
    if (comm)
        *comm = model;
    if (comm && !rs_handles_insert(table, &comm->handle, key)) {
        free(comm);
        comm = NULL;
    }
    rs_mpi_unlock();
    return comm ? comm : &rs_mpi_unknown;
}

/* ---- New communicators ---- */

static uint64_t next_child(struct rs_mpi_comm *parent)
{
    return parent == &rs_mpi_unknown ? 0 : mix(parent->id, ++parent->children);
}

static struct rs_mpi_comm duplicate_of(const struct rs_mpi_comm *parent, uint64_t id)
{
    return (struct rs_mpi_comm){.members = parent->members,
                                .peers = parent->peers,
                                .rank = parent->rank,
                                .inter = parent->inter,
                                .id = id};
}

/* Each side of an intercommunicator counts orphans under both lists, which the other side sees
 * swapped. */
static uint64_t next_orphan(uint64_t both_lists)
{
    static struct rs_handles counters;
    uint64_t count = 0;

    rs_mpi_lock();
    struct counter {
        struct rs_handle handle;
        uint64_t count;
    } *counter = rs_handles_find(&counters, both_lists, UINT64_MAX);
    if (!counter && (counter = calloc(1, sizeof *counter)) &&
        !rs_handles_insert(&counters, &counter->handle, both_lists)) {
        free(counter);
        counter = NULL;
    }
    if (counter)
        count = ++counter->count;
    rs_mpi_unlock();
    return count;
}

struct rs_mpi_comm *rs_mpi_comm_add(MPI_Comm handle, struct rs_mpi_comm *parent,
                                    enum rs_mpi_origin origin)
{
    uint64_t lineage = origin == RS_MPI_ORPHAN ? 0 : next_child(parent);
    int inter = 0;

    if (handle == rs_mpi.no_comm || !has_world_group)
        return &rs_mpi_unknown;
    /* Nothing may be asked of a communicator from MPI_Comm_idup yet. */
    if (origin == RS_MPI_DUPLICATE)
        return remember(&comms, RS_HANDLE_KEY(handle), duplicate_of(parent, lineage));
    struct rs_mpi_comm comm = {.members = ask_members(handle, rs_mpi.Comm_group)};
    rs_mpi.Comm_rank(handle, &comm.rank);
    rs_mpi.Comm_test_inter(handle, &inter);
    comm.inter = inter;
    comm.peers = inter ? ask_members(handle, rs_mpi.Comm_remote_group) : comm.members;
    uint64_t both_lists = comm.members->handle.key + comm.peers->handle.key;
    comm.id = mix(both_lists, origin == RS_MPI_ORPHAN ? next_orphan(both_lists) : lineage);
    return remember(&comms, RS_HANDLE_KEY(handle), comm);
}

void rs_mpi_window_add(MPI_Win handle, struct rs_mpi_comm *parent)
{
    struct rs_mpi_comm window = duplicate_of(parent, next_child(parent));

    rs_group_set_name(remember(&windows, RS_HANDLE_KEY(handle), window)->group, "window");
}

static void adopt_world_group(MPI_Group group)
{
    int rank = 0, size = 0;

    world_group = group;
    has_world_group = true;
    rs_mpi.Group_rank(group, &rank);
    rs_mpi.Group_size(group, &size);
    rs_recorder_set_rank(rank, size);
    rs_usage_restart();
}

void rs_mpi_comms_start(void)
{
    int level = MPI_THREAD_MULTIPLE;
    MPI_Comm parent = rs_mpi.no_comm;
    MPI_Group group;

    rs_mpi.Query_thread(&level);
    if (level == MPI_THREAD_MULTIPLE)
        rs_mpi.concurrent = true;
    if (rs_mpi.Comm_group(rs_mpi.world, &group) != MPI_SUCCESS)
        return;
    adopt_world_group(group);
    rs_mpi_world = rs_mpi_comm_add(rs_mpi.world, &rs_mpi_unknown, RS_MPI_ORPHAN);
    rs_group_set_name(rs_mpi_world->group, "MPI_COMM_WORLD");
    rs_group_set_name(rs_mpi_comm_add(rs_mpi.self, &rs_mpi_unknown, RS_MPI_ORPHAN)->group,
                      "MPI_COMM_SELF");
    if (rs_mpi.Comm_get_parent(&parent) == MPI_SUCCESS && parent != rs_mpi.no_comm)
        rs_recorder_set_flag(RS_REC_FLAG_SPAWNED);
}

#ifdef MPI_SESSION_NULL
void rs_mpi_comms_start_session(MPI_Session session)
{
    __typeof__(PMPI_Group_from_session_pset) *get_group =
        (__typeof__(get_group))rs_mpi.find("PMPI_Group_from_session_pset");
    MPI_Group group;

    rs_mpi.concurrent = true;
    if (!has_world_group && get_group && get_group(session, "mpi://WORLD", &group) == MPI_SUCCESS)
        adopt_world_group(group);
}
#endif

/* ---- Topologies ---- */

static int *ask_neighbors(const struct rs_mpi_comm *comm, MPI_Comm handle, int *count)
{
    int topology = MPI_UNDEFINED, sources = 0, weighted;

    rs_mpi.Topo_test(handle, &topology);
    if (topology == MPI_CART && rs_mpi.Cartdim_get(handle, count) == MPI_SUCCESS)
        *count *= 2;
    else if (topology == MPI_GRAPH)
        rs_mpi.Graph_neighbors_count(handle, comm->rank, count);
    else if (topology == MPI_DIST_GRAPH)
        rs_mpi.Dist_graph_neighbors_count(handle, &sources, count, &weighted);
    /* A distributed graph also returns its sources and two lists of weights. */
    int *list = calloc(2 * ((size_t)*count + (size_t)sources) + 1, sizeof *list);
    if (!list)
        return NULL;
    for (int i = 0; topology == MPI_CART && i < *count; i += 2)
        rs_mpi.Cart_shift(handle, i / 2, 1, &list[i], &list[i + 1]);
    if (topology == MPI_GRAPH)
        rs_mpi.Graph_neighbors(handle, comm->rank, *count, list);
    if (topology == MPI_DIST_GRAPH)
        rs_mpi.Dist_graph_neighbors(handle, sources, list + 2 * *count, list + 2 * *count + sources,
                                    *count, list, list + *count);
    return list;
}

void rs_mpi_comm_find_neighbors(struct rs_mpi_comm *comm, MPI_Comm handle)
{
    int count = 0;

    if (comm == &rs_mpi_unknown || comm->neighbors)
        return;
    comm->neighbors = ask_neighbors(comm, handle, &count);
    comm->neighbor_count = comm->neighbors ? count : 0;
}
