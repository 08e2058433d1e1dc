/* record/opencl/plain_calls.c: wrappers for the functions that are only timed. The compiler checks
 * each against the loader's table. */
#include "record/opencl/layer.h"

typedef void (*error_callback)(const char *, const void *, size_t, void *);
typedef void (*context_callback)(cl_context, void *);
typedef void (*program_callback)(cl_program, void *);
typedef void (*memory_callback)(cl_mem, void *);
typedef void (*event_callback)(cl_event, cl_int, void *);

/* EACH(F, A, B) is F(A, p2), F(B, p1): it names up to nine parameters. */
#define EACH_1(F, type) F(type, p1)
#define EACH_2(F, type, ...) F(type, p2), EACH_1(F, __VA_ARGS__)
#define EACH_3(F, type, ...) F(type, p3), EACH_2(F, __VA_ARGS__)
#define EACH_4(F, type, ...) F(type, p4), EACH_3(F, __VA_ARGS__)
#define EACH_5(F, type, ...) F(type, p5), EACH_4(F, __VA_ARGS__)
#define EACH_6(F, type, ...) F(type, p6), EACH_5(F, __VA_ARGS__)
#define EACH_7(F, type, ...) F(type, p7), EACH_6(F, __VA_ARGS__)
#define EACH_8(F, type, ...) F(type, p8), EACH_7(F, __VA_ARGS__)
#define EACH_9(F, type, ...) F(type, p9), EACH_8(F, __VA_ARGS__)
#define EACH_FOR(a, b, c, d, e, f, g, h, i, count, ...) EACH_##count
#define EACH(F, ...) EACH_FOR(__VA_ARGS__, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)(F, __VA_ARGS__)
#define PARAMETER(type, name) type name
#define ARGUMENT(type, name) name
#define LISTS(...) (EACH(PARAMETER, __VA_ARGS__)), (EACH(ARGUMENT, __VA_ARGS__))

#define RETURNS_STATUS(name, ...) RS_CL_WRAP(name, LISTS(__VA_ARGS__), RS_CL_NOTHING)
#define RETURNS_OBJECT(type, name, ...) \
    RS_CL_WRAP_MAKER(type, name, LISTS(__VA_ARGS__), RS_CL_NOTHING)
#include "record/opencl/plain_calls.inc"
#undef RETURNS_STATUS
#undef RETURNS_OBJECT

RS_CL_WRAP(clUnloadCompiler, (void), (), RS_CL_NOTHING);

void rs_cl_install_plain_calls(cl_icd_dispatch *table)
{
#define RETURNS_STATUS(name, ...) RS_CL_INSTALL(table, name)
#define RETURNS_OBJECT(type, name, ...) RS_CL_INSTALL(table, name)
#include "record/opencl/plain_calls.inc"
    RS_CL_INSTALL(table, clUnloadCompiler);
}
