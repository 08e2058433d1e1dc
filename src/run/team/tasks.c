/* run/team/tasks.c: tells all processes who reads what. */
#include "run/team/internal.h"

static void put_place(struct rs_wire *wire, const struct rs_job_source *source)
{
    rs_put_number(wire, source->fallback_rank);
    rs_put_bytes(wire, &source->clock, sizeof source->clock);
    rs_put_number(wire, (int64_t)source->placements.count);
    for (size_t i = 0; i < source->placements.count; i++)
        rs_put_bytes(wire, &source->placements.items[i], sizeof source->placements.items[i]);
}

static void take_place(struct rs_wire *wire, struct rs_job_source *source)
{
    source->fallback_rank = (int32_t)rs_take_number(wire);
    rs_take_bytes(wire, &source->clock, sizeof source->clock);
    source->placements.count = 0;
    for (int64_t left = rs_take_number(wire); left > 0; left--) {
        struct rs_placement placement;

        rs_take_bytes(wire, &placement, sizeof placement);
        RS_PUSH(&source->placements, placement);
    }
}

static void add_task(struct rs_plan *plan, size_t count)
{
    RS_PUSH(&plan->tasks, (struct rs_task){plan->members.count, count});
}

static void add_source(struct rs_plan *plan, const struct rs_job *job, size_t source)
{
    RS_PUSH(&plan->members, (struct rs_key){.item = (uint32_t)source});
    plan->size_bytes += job->sources.items[source].size_bytes;
}

bool rs_put_tasks(struct rs_wire *wire, const struct rs_job *job, const struct rs_plan *plan,
                  const int *process_of, struct rs_plan *own)
{
    rs_put_number(wire, (int64_t)plan->tasks.count);
    for (size_t i = 0; i < plan->tasks.count; i++) {
        const struct rs_task *task = &plan->tasks.items[i];

        rs_put_number(wire, process_of[i]);
        rs_put_number(wire, (int64_t)task->count);
        if (process_of[i] == 0)
            add_task(own, task->count);
        for (size_t j = 0; j < task->count; j++) {
            uint32_t source = plan->members.items[task->first + j].item;

            rs_put_number(wire, source);
            put_place(wire, &job->sources.items[source]);
            if (process_of[i] == 0)
                add_source(own, job, source);
        }
    }
    return !own->tasks.failed && !own->members.failed;
}

bool rs_take_tasks(struct rs_wire *wire, struct rs_job *job, struct rs_plan *own)
{
    for (int64_t tasks = rs_take_number(wire); tasks > 0; tasks--) {
        bool is_own = rs_take_number(wire) == job->team->seat.process;
        size_t count = (size_t)rs_take_number(wire);

        if (is_own)
            add_task(own, count);
        for (size_t j = 0; j < count; j++) {
            size_t source = (size_t)rs_take_number(wire);

            take_place(wire, &job->sources.items[source]);
            if (is_own)
                add_source(own, job, source);
        }
    }
    return !own->tasks.failed && !own->members.failed;
}
