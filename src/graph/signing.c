/* graph/signing.c: notes what work each of a rank's stretches holds, and sums its specimens. */
#include "graph/building.h"

/* What is known of some work's sizes. All 0 for nothing. */
struct sizes {
    uint64_t exact;
    uint64_t rough;   /* mostly equal for sizes a percent or two apart, as routing makes them */
    double magnitude; /* the sum of their logarithms */
};

/* A kernel, or an operator with those inside it. */
struct work {
    uint64_t names;
    struct sizes sizes;
    bool has_shapes;
};

struct measured {
    uint32_t stretch, name;
    float ns, magnitude;
};

struct signing {
    struct rs_building *building;
    uint64_t *hashes;     /* by string id; 0 until needed */
    struct sizes *shapes; /* likewise */
    int64_t *named_ns;    /* by string id */
    int64_t *sized_ns;    /* by stretch: the work with sizes, less that without */
    uint64_t *previous;   /* by track: the rough signature of its last work */
    rs_intervals communicating;
    struct rs_numbering specimens;
    RS_VEC(struct measured) measured;
};

static uint64_t hash_of(struct signing *signing, uint32_t string)
{
    if (string && !signing->hashes[string]) {
        struct rs_bytes text = rs_strings_get(&signing->building->rank->strings, string);

        signing->hashes[string] = rs_hash_bytes(text.data, text.size) | 1;
    }
    return signing->hashes[string];
}

static void add_size(struct sizes *sizes, int64_t size)
{
    const double grades_in_a_doubling = 16;

    if (size <= 0)
        return;

    double magnitude = log((double)size);
    sizes->exact = rs_key_join(sizes->exact, size) | 1;
    sizes->rough = rs_key_join(sizes->rough, llround(magnitude / log(2) * grades_in_a_doubling));
    sizes->magnitude += magnitude;
}

static struct sizes sizes_in(struct signing *signing, uint32_t shapes)
{
    struct sizes *sizes = &signing->shapes[shapes];
    const char *digits = "0123456789";

    if (shapes == 0 || sizes->rough)
        return *sizes;
    sizes->rough = 1;
    for (const char *at = rs_strings_get(&signing->building->rank->strings, shapes).data;
         *(at += strcspn(at, digits)); at += strspn(at, digits))
        add_size(sizes, strtoll(at, NULL, 10));
    return *sizes;
}

/* A kernel has the shapes of the operator behind it. */
static void add_event(struct signing *signing, uint32_t event, struct work *work)
{
    const struct rs_building *building = signing->building;
    const struct rs_events *events = building->events;
    uint32_t owner = events->kind[event] == RS_KIND_OP
                         ? event
                         : rs_threads_operator_of(&building->outline->threads, event);
    struct sizes sizes = sizes_in(signing, events->shapes[owner]);
    uint64_t name = hash_of(signing, events->name[event]);

    work->has_shapes |= sizes.exact != 0;
    add_size(&sizes, events->blocks[event]);
    work->names += name;
    if (!sizes.exact)
        return;
    work->sizes.exact += rs_key_join(name, (int64_t)sizes.exact);
    work->sizes.rough += rs_key_join(name, (int64_t)sizes.rough);
    work->sizes.magnitude += sizes.magnitude;
}

/* What an all-to-all brought may decide the work of kernels whose grids never change. */
static int64_t bytes_brought(const struct rs_building *building, uint32_t stretch)
{
    uint32_t call = building->stretches.items[stretch - 1].ends_with;
    const struct rs_comm *comm =
        call == RS_NO_BUCKET ? NULL : &building->outline->sources.items[call].comm;

    return comm && comm->op == RS_OP_ALL_TO_ALL ? comm->out_bytes : 0;
}

static void add_specimen(struct signing *signing, uint64_t signature, int64_t dur_ns)
{
    struct rs_building *building = signing->building;
    uint32_t number = rs_numbering_take(&signing->specimens, signature);

    if (number == building->specimens.count)
        RS_PUSH(&building->specimens, (struct rs_specimen){signature, .least_ns = dur_ns});
    if (number >= building->specimens.count)
        return;

    struct rs_specimen *specimen = &building->specimens.items[number];
    specimen->count++;
    specimen->total_ns = rs_add(specimen->total_ns, dur_ns);
    specimen->least_ns = rs_min(specimen->least_ns, dur_ns);
}

/* The backward pass has a thread of its own, and may do more under the same name. */
static bool is_from_main_thread(const struct rs_building *building, uint32_t event)
{
    uint32_t launch = building->has_launches ? building->events->launch[event] : RS_NO_EVENT;

    return launch == RS_NO_EVENT ||
           building->events->track[launch] == building->outline->threads.main;
}

/* `when` is (start, -end, event). */
static void sign(struct signing *signing, struct rs_key when, struct work work)
{
    struct rs_building *building = signing->building;
    int64_t dur_ns = -when.minor - when.major;
    uint32_t index =
        rs_building_stretch_at(building, rs_outline_step_of(building->outline, when.item),
                               rs_building_asked_ns(building, when.item), when.major);
    struct rs_stretch *stretch = &building->stretches.items[index];

    /* A grid shows the size of a kernel's output alone. That of its input, as of the batch behind
     * a weight's gradient, shows in the kernel before it. */
    uint64_t *previous = &signing->previous[building->events->track[when.item]];
    uint64_t context = (work.has_shapes ? 0 : *previous) + is_from_main_thread(building, when.item);
    *previous = work.names + work.sizes.rough;
    if (index == 0)
        return;
    signing->named_ns[building->events->name[when.item]] += dur_ns;
    signing->sized_ns[index] += work.sizes.exact ? dur_ns : -dur_ns;
    add_size(&work.sizes, bytes_brought(building, index));
    stretch->signature += work.names + work.sizes.exact;
    stretch->names += (uint32_t)work.names;
    if (!work.sizes.exact)
        return;
    RS_PUSH(&signing->measured, (struct measured){index, building->events->name[when.item],
                                                  (float)dur_ns, (float)work.sizes.magnitude});

    /* Communication slows the work beside it. */
    bool has_company =
        2 * rs_intervals_within_ns(&signing->communicating, when.major, -when.minor) > dur_ns;
    add_specimen(
        signing,
        rs_key_join(rs_key_join(work.names + work.sizes.rough, has_company), (int64_t)context),
        dur_ns);
}

static void sign_all(struct signing *signing)
{
    const struct rs_events *events = signing->building->events;
    const rs_keys *all = &signing->building->outline->work;

    for (size_t first = 0, end; first < all->count; first = end) {
        enum rs_kind kind = events->kind[all->items[first].item];
        struct work work = {0};

        for (end = first; end < all->count &&
                          (end == first || (kind == RS_KIND_OP &&
                                            all->items[end].minor >= all->items[first].minor));
             end++)
            add_event(signing, all->items[end].item, &work);
        if (kind == RS_KIND_KERNEL || kind == RS_KIND_OP)
            sign(signing, all->items[first], work);
    }
}

/* Sizes are held against the mean of their name, since those of different names do not compare. */
static void measure_growth(struct signing *signing)
{
    struct rs_building *building = signing->building;
    const struct measured *measured = signing->measured.items;
    struct sum {
        double ns, weighted;
    } *sums = RS_NEW(&building->arena, struct sum, rs_strings_limit(&building->rank->strings));

    for (size_t i = 0; sums && i < signing->measured.count; i++) {
        sums[measured[i].name].ns += measured[i].ns;
        sums[measured[i].name].weighted += (double)measured[i].ns * measured[i].magnitude;
    }
    for (size_t i = 0; sums && i < signing->measured.count; i++) {
        struct sum sum = sums[measured[i].name];

        if (sum.ns > 0)
            building->stretches.items[measured[i].stretch].growth_ns +=
                (float)(measured[i].ns * (measured[i].magnitude - sum.weighted / sum.ns));
    }
}

static void keep_heavy_names(struct signing *signing)
{
    struct rs_building *building = signing->building;

    for (size_t kept = 0; kept < RS_HEAVY_NAMES; kept++) {
        uint32_t name = 0;

        signing->named_ns[0] = 0;
        for (uint32_t i = 1; i < rs_strings_limit(&building->rank->strings); i++)
            name = signing->named_ns[i] > signing->named_ns[name] ? i : name;
        building->heavy_names[kept] = (struct rs_heavy_name){
            rs_building_label_text(building, rs_rank_text(building->rank, name)),
            (float)signing->named_ns[name]};
        signing->named_ns[name] = 0;
    }
}

static int compare_totals(const void *left, const void *right)
{
    const struct rs_specimen *a = left, *b = right;

    return a->total_ns != b->total_ns
               ? rs_compare(b->total_ns, a->total_ns)
               : (a->signature > b->signature) - (a->signature < b->signature);
}

void rs_building_sign_work(struct rs_building *building)
{
    enum {
        SPECIMENS_KEPT = 2048
    };
    const struct rs_outline *outline = building->outline;
    struct signing signing = {
        building,
        RS_NEW(&building->arena, uint64_t, rs_strings_limit(&building->rank->strings)),
        RS_NEW(&building->arena, struct sizes, rs_strings_limit(&building->rank->strings)),
        RS_NEW(&building->arena, int64_t, rs_strings_limit(&building->rank->strings)),
        RS_NEW(&building->arena, int64_t, building->stretches.count),
        RS_NEW(&building->arena, uint64_t, building->rank->tracks.count)};
    rs_keys calls = {0};

    for (size_t i = 0; i < outline->calls.count; i++)
        if (outline->calls.items[i].flags & RS_CALL_OVERLAPS)
            RS_PUSH(&calls, (struct rs_key){outline->calls.items[i].start_ns,
                                            outline->calls.items[i].end_ns});
    rs_keys_sort(&calls);
    for (size_t i = 0; i < calls.count; i++)
        rs_intervals_add(&signing.communicating, calls.items[i].major, calls.items[i].minor);
    if (!building->arena.failed) {
        sign_all(&signing);
        keep_heavy_names(&signing);
    }
    measure_growth(&signing);
    for (size_t i = 0; !building->arena.failed && i < building->stretches.count; i++)
        building->stretches.items[i].shows_sizes = signing.sized_ns[i] > 0;
    RS_VEC_SORT(&building->specimens, compare_totals);
    building->specimens.count = (size_t)rs_min((int64_t)building->specimens.count, SPECIMENS_KEPT);
    building->arena.failed |=
        calls.failed || signing.communicating.failed || signing.measured.failed;
    RS_VEC_FREE(&signing.measured);
    RS_VEC_FREE(&calls);
    RS_VEC_FREE(&signing.communicating);
    rs_numbering_free(&signing.specimens, &building->arena);
}
