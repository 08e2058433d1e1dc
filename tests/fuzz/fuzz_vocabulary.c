/* tests/fuzz/fuzz_vocabulary.c: a vocabulary file, and its own bytes as a name to look up. */
#include "harness.h"
#include "read/names.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
#define LIST(name) rs_terms_##name,
    static const struct rs_term *const tables[] = {RS_VOCABULARY_TABLES(LIST)};
    struct rs_bytes name = {size > 0 ? (const char *)data : "", size};
    struct rs_read_options options = {0};
    struct rs_arena arena = {0};
    struct rs_error error;
    enum rs_op op;

    rs_vocabulary_load(scratch_file(data, size), &arena, &error, &options.vocabulary);
    for (size_t i = 0; i < RS_COUNT(tables); i++)
        rs_vocabulary_find(&options.vocabulary, tables[i], name);
    if (rs_kernel_is_comm(rs_arena_copy(&arena, name), &options, &op) && op > RS_OP_OTHER)
        abort();
    RS_VEC_FREE(&options.vocabulary);
    rs_arena_free(&arena);
    return 0;
}
