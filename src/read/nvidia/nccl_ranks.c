/* read/nvidia/nccl_ranks.c: finds which members are one GPU, and which are one communicator. */
#include "base/sort.h"
#include "read/nvidia/nccl_job.h"

static struct rs_nccl_member *member_of(const struct rs_nccl_job *job, size_t seat)
{
    return &job->members.items[job->seats.items[seat].member];
}

static void find_seats(struct rs_nccl_job *job)
{
    struct rs_tuples positions = {0};

    for (size_t i = 0; i < job->members.count; i++) {
        struct rs_nccl_member *member = &job->members.items[i];

        if (member->is_left_out)
            continue;

        int64_t *position = rs_tuples_at(&positions, RS_TUPLE(member->host, member->gpu));
        if (*position == 0) {
            if (!RS_PUSH(&job->seats, (struct rs_nccl_seat){i}))
                break;
            *position = (int64_t)job->seats.count;
        }
        member->seat = (size_t)*position - 1;
        if (member->size > member_of(job, member->seat)->size)
            job->seats.items[member->seat].member = i;
    }
    job->failed |= !rs_tuples_free(&positions) || job->seats.failed;
}

/* Whether the largest communicators give every GPU a rank of its own. */
static bool has_world(struct rs_nccl_job *job)
{
    struct rs_tuples taken = {0};
    bool fits = true;

    for (size_t seat = 0; seat < job->seats.count && fits; seat++) {
        const struct rs_nccl_member *member = member_of(job, seat);

        fits = member->rank != RS_NONE && member->size == member_of(job, 0)->size &&
               ++*rs_tuples_at(&taken, RS_TUPLE(member->rank)) == 1;
    }
    job->failed |= !rs_tuples_free(&taken);
    return fits;
}

static int compare_seats(const void *left, const void *right, void *context)
{
    const struct rs_nccl_job *job = context;
    const struct rs_nccl_member *a = member_of(job, *(const size_t *)left);
    const struct rs_nccl_member *b = member_of(job, *(const size_t *)right);
    int order = rs_compare_natural(rs_strings_get(&job->strings, a->host).data,
                                   rs_strings_get(&job->strings, b->host).data);

    order = order ? order : rs_compare(a->device, b->device);
    return order ? order : rs_compare(a->gpu, b->gpu);
}

static void open_parts(struct rs_nccl_job *job, bool is_stated)
{
    size_t *order = RS_NEW(&job->arena, size_t, job->seats.count);

    job->failed |= !order;
    for (size_t i = 0; order && i < job->seats.count; i++)
        order[i] = i;
    if (order)
        qsort_r(order, job->seats.count, sizeof *order, compare_seats, job);
    for (size_t i = 0; order && i < job->seats.count && !job->failed; i++) {
        const struct rs_nccl_member *member = member_of(job, order[i]);
        struct rs_rank *part = job->seats.items[order[i]].part = rs_sink_open(job->sink);

        if (!part) {
            job->failed = true;
            return;
        }
        part->number = is_stated ? member->rank : (int32_t)i;
        part->world_size = is_stated ? member->size : RS_NONE;
        part->pid = member->pid;
        part->host = rs_rank_intern(part, rs_strings_get(&job->strings, member->host));
        part->backend = rs_rank_intern(part, rs_bytes_of("nccl"));
        part->facets = RS_FACET_LINKS;
    }
    if (!is_stated)
        rs_messages_add(job->sink->warnings, job->path,
                        "no communicator gives each of the %zu GPUs a rank of its own, so they are "
                        "numbered by host and device; if these are several runs, give each alone",
                        job->seats.count);
}

/* On a single host whose GPUs are numbered like their ranks, so are those we have no file of. */
static void seat_absent_ranks(struct rs_nccl_job *job)
{
    enum {
        HOST_GPUS_MAX = 256
    };
    struct rs_rank *first = job->seats.items[0].part;
    bool is_present[HOST_GPUS_MAX] = {false};

    if (first->world_size > HOST_GPUS_MAX)
        return;
    for (size_t seat = 0; seat < job->seats.count; seat++) {
        const struct rs_nccl_member *member = member_of(job, seat);

        if (member->device != RS_NONE && member->device != member->rank)
            return;
        is_present[member->rank] = true;
    }
    for (int32_t rank = 0; rank < first->world_size; rank++)
        if (!is_present[rank])
            RS_PUSH(&first->seats, (struct rs_seat){rank, RS_NONE, first->host});
}

/* Under CUDA_VISIBLE_DEVICES several GPUs of a host may all be called 0; then none is named. */
static void state_seats(struct rs_nccl_job *job)
{
    struct rs_tuples uses = {0};
    bool is_one_host = true, has_repeats = false;

    for (size_t seat = 0; seat < job->seats.count; seat++) {
        const struct rs_nccl_member *member = member_of(job, seat);

        is_one_host &= member->host == member_of(job, 0)->host;
        has_repeats |= ++*rs_tuples_at(&uses, RS_TUPLE(member->host, member->device)) > 1;
    }
    /* Ranks on hosts that we have no file of are not GPUs of this one. */
    for (size_t seat = 0; seat < job->seats.count && !(is_one_host && job->hosts > 1); seat++) {
        struct rs_rank *part = job->seats.items[seat].part;
        int32_t device = has_repeats ? RS_NONE : member_of(job, seat)->device;

        RS_PUSH(&part->seats, (struct rs_seat){part->number, device, part->host});
    }
    if (is_one_host && job->hosts == 1 && job->seats.items[0].part->world_size != RS_NONE)
        seat_absent_ranks(job);
    job->failed |= !rs_tuples_free(&uses);
}

struct matching {
    struct rs_tuples counts;     /* of anything that is numbered in order */
    struct rs_tuples identities; /* what members share: a number for it */
    bool has_guessed;
};

enum count_kind {
    SPLITS_OF_MEMBER,
    SIZES_OF_SEAT,
    TAKERS_OF_RANK,
    COMMUNICATOR
};

/* Without ids, GPUs are taken to make their communicators of one size in the same order. */
static int64_t identity_of(struct rs_nccl_job *job, struct matching *matching, size_t index)
{
    const struct rs_nccl_member *member = &job->members.items[index];
    struct rs_tuple key = {-1, member->id, 0, member->size};

    if (member->parent) {
        int64_t order =
            ++*rs_tuples_at(&matching->counts, RS_TUPLE(SPLITS_OF_MEMBER, (int64_t)member->parent));

        key = RS_TUPLE((int64_t)job->members.items[member->parent - 1].communicator, member->colour,
                       member->split != RS_UNKNOWN ? member->split : order, member->size);
    } else if (member->id == 0) {
        key.c = ++*rs_tuples_at(&matching->counts,
                                RS_TUPLE(SIZES_OF_SEAT, (int64_t)member->seat, member->size));
    }

    int64_t *identity = rs_tuples_at(&matching->identities, key);
    if (*identity == 0)
        *identity = (int64_t)matching->identities.entries.count;
    return *identity;
}

/* Where several look alike, the k-th rank 0 goes with the k-th rank 1 and so on. In order of global
 * rank that is right for the usual layouts, in blocks or in strides. */
static void place_member(struct rs_nccl_job *job, struct matching *matching, size_t index)
{
    struct rs_nccl_member *member = &job->members.items[index];
    int32_t global = rs_nccl_part(job, index)->number;
    int64_t identity = identity_of(job, matching, index);

    if (member->rank == RS_NONE && (size_t)member->size == job->seats.count &&
        global < member->size)
        member->rank = global;

    int64_t turn =
        ++*rs_tuples_at(&matching->counts, RS_TUPLE(TAKERS_OF_RANK, identity, member->rank));
    int64_t *position = rs_tuples_at(&matching->counts, RS_TUPLE(COMMUNICATOR, identity, turn));
    if (*position == 0) {
        if (!RS_PUSH(&job->communicators, (struct rs_nccl_communicator){member->size, 0, true}))
            return;
        *position = (int64_t)job->communicators.count;
    }
    member->communicator = (size_t)*position - 1;

    struct rs_nccl_communicator *communicator = &job->communicators.items[member->communicator];
    communicator->follows_world &=
        member->rank == global && member->size == rs_nccl_part(job, index)->world_size;
    if (member->rank == RS_NONE)
        return;
    matching->has_guessed |= turn > 1 && member->size > 1 && member->id == 0 && !member->parent;
    communicator->known++;
    *rs_tuples_at(&job->places, RS_TUPLE((int64_t)member->communicator, member->rank)) =
        (int64_t)index + 1;
}

static void find_communicators(struct rs_nccl_job *job)
{
    struct matching matching = {0};
    int64_t *depths = RS_NEW(&job->arena, int64_t, job->members.count);
    rs_keys order = {0};

    /* Parents come before the communicators that were split from them. */
    for (uint32_t i = 0; depths && i < job->members.count; i++) {
        size_t parent = job->members.items[i].parent;

        depths[i] = parent ? depths[parent - 1] + 1 : 0;
        if (!job->members.items[i].is_left_out)
            RS_PUSH(&order, (struct rs_key){depths[i], rs_nccl_part(job, i)->number, i});
    }
    rs_keys_sort(&order);
    for (size_t i = 0; i < order.count && !job->communicators.failed; i++)
        place_member(job, &matching, order.items[i].item);
    if (matching.has_guessed)
        rs_messages_add(job->sink->warnings, job->path,
                        "this NCCL prints no communicator ids, so those of one size are matched "
                        "in order of rank; peers may be wrong");
    job->failed |= !depths || order.failed || job->communicators.failed;
    job->failed |= !rs_tuples_free(&matching.counts);
    job->failed |= !rs_tuples_free(&matching.identities);
    RS_VEC_FREE(&order);
}

static int32_t global_rank(const struct rs_nccl_job *job, size_t communicator, int64_t rank)
{
    const struct rs_nccl_communicator *known = &job->communicators.items[communicator];
    int64_t member = rs_tuples_get(&job->places, RS_TUPLE((int64_t)communicator, rank));

    if (member)
        return rs_nccl_part(job, (size_t)member - 1)->number;
    return known->follows_world && rank >= 0 && rank < known->size ? (int32_t)rank : RS_NONE;
}

int32_t rs_nccl_global_rank(const struct rs_nccl_job *job, size_t member, int64_t rank)
{
    return global_rank(job, job->members.items[member].communicator, rank);
}

static void list_ranks(struct rs_nccl_job *job, size_t index)
{
    struct rs_nccl_communicator *communicator = &job->communicators.items[index];
    rs_ranges ranks = {0};

    if (communicator->follows_world)
        RS_PUSH(&ranks, (struct rs_range){0, communicator->size - 1, 1});
    else if (communicator->known == communicator->size)
        for (int32_t rank = 0; rank < communicator->size; rank++)
            rs_ranges_append(&ranks, rs_max(global_rank(job, index, rank), 0));
    if (ranks.count > 0)
        communicator->ranks = rs_ranges_describe(&ranks, SIZE_MAX, &job->arena);
    job->failed |= ranks.failed;
    RS_VEC_FREE(&ranks);
}

enum rs_status rs_nccl_job_settle(struct rs_nccl_job *job, struct rs_error *error)
{
    job->failed |= job->members.failed;
    if (!job->failed)
        find_seats(job);
    if (!job->failed)
        open_parts(job, has_world(job));
    if (!job->failed) {
        state_seats(job);
        find_communicators(job);
    }
    for (size_t i = 0; i < job->communicators.count && !job->failed; i++)
        list_ranks(job, i);
    return job->failed ? rs_fail_memory(error) : RS_OK;
}
