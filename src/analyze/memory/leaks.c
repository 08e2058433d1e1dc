/* analyze/memory/leaks.c: keeps nothing of a device whose memory does not grow. */
#include "analyze/memory/leaks.h"

#include "analyze/memory/survey.h"

static const struct rs_schema leaks = {
    "leaks",
    (const struct rs_column[]){
        {"rank", RS_INT},
        {"is_host", RS_BOOL},
        {"growth_bytes", RS_SIZE},
        {"peak_bytes", RS_SIZE},
        {"steps_left", RS_COUNTED},
        {"where", RS_TEXT},
        {0},
    },
};

size_t rs_leak_count(const struct rs_result *result)
{
    return result->tables.items[0]->row_count;
}

struct rs_leak rs_leak_at(const struct rs_result *result, size_t index)
{
    const union rs_cell *cells = rs_table_row(result->tables.items[0], index);

    return (struct rs_leak){cells[0].number, cells[1].number, cells[2].number,
                            cells[3].number, cells[4].number, cells[5].text};
}

static bool add_leak(struct rs_memory_survey *survey, const struct rs_memory_course *course,
                     struct rs_table *table)
{
    const char *where = NULL;
    bool succeeded = rs_holders_map(&survey->holding, course, NULL, &where);

    rs_table_add(table,
                 RS_ROW(rs_int(survey->rank->number), rs_int(course->device == RS_HOST_MEMORY),
                        rs_int(course->growth_bytes), rs_int(course->peak.allocated_bytes),
                        rs_int(rs_course_steps_left(
                            course, rs_rank_capacity_bytes(survey->rank, course->device))),
                        rs_text(where)));
    return succeeded;
}

static enum rs_status leaks_map(const struct rs_rank *rank, struct rs_mapping *mapping,
                                struct rs_error *error)
{
    struct rs_memory_survey survey;
    bool succeeded = rs_memory_survey_make(rank, RS_BY_NOTHING, false, &survey);

    for (struct rs_memory_course course; succeeded && rs_memory_survey_next(&survey, &course);) {
        succeeded = !course.steps.failed;
        if (succeeded && course.is_leaking && course.growth_bytes > 0)
            succeeded = add_leak(&survey, &course, mapping->partials[0]);
        RS_VEC_FREE(&course.steps);
    }
    rs_memory_survey_free(&survey);
    return succeeded ? RS_OK : rs_fail_memory(error);
}

static enum rs_status leaks_finish(struct rs_finishing *finishing, struct rs_error *error)
{
    struct rs_table *table = rs_result_adopt(finishing->result, &finishing->partials[0]);

    if (!table)
        return rs_fail_memory(error);
    rs_table_sort(table, "rank");
    return RS_OK;
}

const struct rs_analysis rs_analysis_leaks = {
    .name = "leaks",
    .partials = {&leaks},
    .needs = RS_FACET_ALLOCATIONS | RS_FACET_STACKS,
    .map = leaks_map,
    .finish = leaks_finish,
};
