/* read/recording/sites.c: gives call sites and samples their functions and lines. */
#include "read/recording/recording.h"
#include "read/roles.h"
#include "read/symbols/symbols.h"

#include <inttypes.h>

/* Above what is recorded. It bounds the work for a damaged site. */
enum {
    FRAMES_MAX = 64
};

struct located {
    struct rs_code_place place;
    const char *module; /* its path, or NULL */
    uint64_t offset;
};

static void warn_once(struct rs_conversion *conversion, uint32_t module, const char *path,
                      const char *problem)
{
    if (!conversion->unread_modules)
        conversion->unread_modules =
            RS_NEW(&conversion->arena, bool, conversion->recording->modules.count);
    if (!conversion->unread_modules || conversion->unread_modules[module])
        return;
    conversion->unread_modules[module] = true;
    rs_messages_add(conversion->sink->warnings, conversion->path,
                    "places in %s have only offsets: %s", path, problem);
    rs_messages_restrict(conversion->sink->warnings, RS_NEED_SITES);
}

static struct located locate(struct rs_conversion *conversion, const struct rs_rec_frame *frame)
{
    const struct rs_recording *recording = conversion->recording;
    const struct rs_rec_module *stored =
        frame->module < recording->modules.count ? recording->modules.items[frame->module] : NULL;
    struct located found = {.module = stored ? rs_recording_name(recording, stored->path) : NULL,
                            frame->offset};

    if (!found.module) {
        found.place = (struct rs_code_place){rs_recording_name(recording, frame->function),
                                             rs_recording_name(recording, frame->file),
                                             frame->line <= INT32_MAX ? (int32_t)frame->line : 0};
        return found;
    }

    struct rs_module module = {found.module,
                               {(const char *)stored->build_id, stored->build_id_bytes},
                               stored->file_bytes,
                               stored->modified_s};
    if (conversion->options->symbols)
        conversion->part->failed |=
            !rs_symbols_find(conversion->options->symbols, &module, frame->offset, &found.place);
    /* The others, such as the kernel's own library, are no files. */
    if (found.place.problem && *found.module == '/')
        warn_once(conversion, frame->module, found.module, found.place.problem);
    return found;
}

static const char *in_words(struct located found, struct rs_arena *arena)
{
    const char *place = "unknown";

    if (found.place.file && found.place.line > 0)
        place = rs_arena_printf(arena, "%s:%d", rs_path_name(found.place.file), found.place.line);
    else if (found.module)
        place = rs_arena_printf(arena, "%s+0x%" PRIx64, rs_path_name(found.module), found.offset);
    return found.place.function ? rs_arena_printf(arena, "%s (%s)", found.place.function, place)
                                : place;
}

static uint32_t intern(struct rs_conversion *conversion, const char *text)
{
    return text ? rs_rank_intern(conversion->part, rs_bytes_of(text)) : 0;
}

static struct rs_site_total site_at(struct rs_conversion *conversion, struct located found,
                                    const char *words)
{
    return (struct rs_site_total){
        .site = intern(conversion, words),
        .function = intern(conversion, found.place.function),
        .file = intern(conversion, found.place.file),
        .module = intern(conversion, found.module),
        .line = found.place.line > 0 ? found.place.line : RS_NONE,
        .offset = found.module ? rs_stored_amount(found.offset) : RS_UNKNOWN,
    };
}

/* A site's frames from the innermost on, with those that were inlined. */
struct walk {
    const struct rs_rec_site *stored;
    size_t next;
    struct located at;
};

static bool step_out(struct rs_conversion *conversion, struct walk *walk)
{
    if (walk->at.place.outer)
        walk->at.place = *walk->at.place.outer;
    else if (walk->next < walk->stored->frame_count)
        walk->at = locate(conversion, &walk->stored->frames[walk->next++]);
    else
        return false;
    return true;
}

static bool launches(struct rs_bytes function)
{
    static const char *const starts[] = {"cudaLaunch", "__cudaLaunch", "__cudart", "libcudart_"};

    for (size_t i = 0; i < RS_COUNT(starts); i++)
        if (rs_bytes_starts(function, starts[i]))
            return true;
    return rs_bytes_contains(function, "__device_stub_");
}

/* NVIDIA's compiler calls a stub through a function of the kernel's name, unless that is a jump.
 * The stub's name holds the kernel's, mangled. */
static bool is_kernel_of(const char *stub, const char *function, struct rs_arena *arena)
{
    const char *end = function + strcspn(function, "<"), *start = end;

    while (start > function && start[-1] != ':')
        start--;
    return strstr(stub,
                  rs_arena_printf(arena, "%d%.*s", (int)(end - start), (int)(end - start), start));
}

/* Goes on to the line that launches a kernel. A static runtime's own frames have no names. */
static struct walk skip_stubs(struct rs_conversion *conversion, struct walk walk)
{
    struct walk found = walk;
    const char *stub = "";

    for (bool has_more = true; has_more;) {
        const char *function = walk.at.place.function ? walk.at.place.function : "";
        bool is_stub = launches(rs_bytes_of(function)) ||
                       (*function && is_kernel_of(stub, function, &conversion->arena));

        if (!is_stub && *stub)
            break;
        stub = rs_bytes_starts(rs_bytes_of(function), "__device_stub__") ? function : stub;
        has_more = step_out(conversion, &walk);
        found = is_stub ? walk : found;
    }
    return found;
}

static struct rs_site_total describe(struct rs_conversion *conversion,
                                     const struct rs_rec_site *stored)
{
    struct walk walk = {stored};

    step_out(conversion, &walk);
    if (stored->frame_count > stored->depth)
        walk = skip_stubs(conversion, walk);

    struct located first = walk.at;
    const char *words = in_words(first, &conversion->arena);
    for (size_t i = 1; i < stored->depth && i < FRAMES_MAX && step_out(conversion, &walk); i++)
        words = rs_arena_printf(&conversion->arena, "%s < %s", words,
                                in_words(walk.at, &conversion->arena));
    return site_at(conversion, first, words);
}

static struct rs_site_total site_named(struct rs_conversion *conversion, uint32_t name)
{
    const struct rs_recording *recording = conversion->recording;
    const struct rs_rec_site *stored =
        name < recording->sites.count ? recording->sites.items[name] : NULL;

    if (stored && !conversion->sites)
        conversion->sites =
            RS_NEW(&conversion->arena, struct rs_site_total, recording->sites.count);
    if (!stored || !conversion->sites)
        return (struct rs_site_total){.line = RS_NONE, .offset = RS_UNKNOWN};
    if (!conversion->sites[name].site)
        conversion->sites[name] = describe(conversion, stored);
    return conversion->sites[name];
}

uint32_t rs_conversion_site(struct rs_conversion *conversion, uint32_t name)
{
    return site_named(conversion, name).site;
}

void rs_convert_sites(struct rs_conversion *conversion)
{
    const struct rs_recording *recording = conversion->recording;

    for (size_t i = 0; i < recording->site_totals.count; i++) {
        const struct rs_rec_total *row = recording->site_totals.items[i];
        struct rs_total total = rs_conversion_total(conversion, row, RS_KIND_API);
        struct rs_site_total site = site_named(conversion, row->site);

        site.domain = RS_DOMAIN_API;
        site.name = total.name;
        site.communicates =
            rs_conversion_kind(conversion, row->measure, row->backend) == RS_KIND_COMM_API;
        site.starts_or_ends = rs_call_starts_or_ends(rs_recording_name(recording, row->name));
        /* The first unit has the sums of the host; the others need the places for their events. */
        if (conversion->view.unit == 0 && total.calls > 0) {
            site.calls = total.calls;
            site.total_ns = total.total_ns;
            site.min_ns = total.min_ns;
            site.max_ns = total.max_ns;
            site.errors = total.errors;
            site.bytes = row->bytes ? rs_stored_amount(row->bytes) : RS_UNKNOWN;
        }
        RS_PUSH(&conversion->part->site_totals, site);
    }
}

void rs_convert_samples(struct rs_conversion *conversion)
{
    const struct rs_recording *recording = conversion->recording;

    for (size_t i = 0; i < recording->samples.count; i++) {
        const struct rs_rec_samples *row = recording->samples.items[i];
        struct located found = locate(conversion, &row->frame);
        const char *module =
            rs_arena_printf(&conversion->arena, "[%s]",
                            found.module ? rs_path_name(found.module) : "generated code");
        const char *name = found.place.function ? found.place.function : module;
        bool has_line = found.place.file && found.place.line > 0;

        /* Without lines, a row for each instruction would say no more than one for all. */
        struct rs_site_total site =
            site_at(conversion, found, has_line ? in_words(found, &conversion->arena) : name);
        site.domain = RS_DOMAIN_SAMPLE;
        site.name = intern(conversion, name);
        site.calls = rs_stored_amount(row->count);
        site.total_ns = rs_stored_amount(row->ns);
        site.offset = site.min_ns = site.max_ns = site.errors = site.bytes = RS_UNKNOWN;
        RS_PUSH(&conversion->part->site_totals, site);
    }
}
