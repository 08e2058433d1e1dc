/* run/team/catalogue.c: numbers the analyses, so that an order can say which to run.
 *
 * Processes of one build arrive at the same numbers. */
#include "analyze/collectives/kept_waits.h"
#include "analyze/diff/diff.h"
#include "analyze/scaling/scaling.h"
#include "analyze/steps.h"
#include "analyze/tally/parts.h"
#include "analyze/timeline/view.h"
#include "diagnose/moments.h"
#include "diagnose/samples.h"
#include "run/team/internal.h"
#include "run/tiles.h"

#include <link.h>

static void add(struct rs_catalogue *catalogue, const struct rs_analysis *analysis)
{
    if (rs_catalogue_number(catalogue, analysis) != RS_UNKNOWN ||
        catalogue->count == RS_COUNT(catalogue->analyses))
        return;
    catalogue->analyses[catalogue->count++] = analysis;
    for (size_t i = 0; i < RS_USES_MAX && analysis->uses[i]; i++)
        add(catalogue, analysis->uses[i]);
}

struct rs_catalogue rs_catalogue_make(void)
{
    static const struct rs_analysis *const of_commands[] = {
        &rs_analysis_profile,     &rs_analysis_steps,         &rs_analysis_modules,
        &rs_analysis_moments,     &rs_analysis_timeline,      &rs_analysis_timeline_with_path,
        &rs_analysis_scaling_run, &rs_analysis_sample,        &rs_analysis_densities,
        &rs_analysis_kept_waits,  &rs_analysis_section_clocks};
    struct rs_catalogue catalogue = {0};

    for (const struct rs_analysis *const *analysis = rs_analyses(); *analysis; analysis++)
        add(&catalogue, *analysis);
    for (size_t i = 0; i < RS_COUNT(of_commands); i++)
        add(&catalogue, of_commands[i]);
    return catalogue;
}

int64_t rs_catalogue_number(const struct rs_catalogue *catalogue,
                            const struct rs_analysis *analysis)
{
    for (size_t i = 0; i < catalogue->count; i++)
        if (catalogue->analyses[i] == analysis)
            return (int64_t)i;
    return RS_UNKNOWN;
}

/* The first object is the program, and the linker's build id is among its notes. */
static int hash_notes(struct dl_phdr_info *program, size_t size, void *context)
{
    uint64_t *hash = context;

    (void)size;
    for (const ElfW(Phdr) *part = program->dlpi_phdr;
         part < program->dlpi_phdr + program->dlpi_phnum; part++) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers */
        const void *start = (const void *)(program->dlpi_addr + part->p_vaddr);

        if (part->p_type == PT_NOTE)
            *hash = rs_hash_int(*hash, (int64_t)rs_hash_bytes(start, part->p_filesz));
    }
    return 1;
}

uint64_t rs_build_id(void)
{
    uint64_t hash = 0;

    dl_iterate_phdr(hash_notes, &hash);
    return hash;
}
