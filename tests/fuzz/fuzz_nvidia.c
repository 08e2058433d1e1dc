/* tests/fuzz/fuzz_nvidia.c: the two CSV splitters must agree, and NVIDIA's readers must survive.
 * The seeds lead to each of them. */
#include "base/csv.h"
#include "base/index.h"
#include "harness.h"

static bool is_any_row(const struct rs_bytes *fields, size_t count)
{
    (void)fields;
    return count > 2;
}

static uint64_t digest_rows(const char *path, bool scalar, bool rows_are_lines)
{
    struct rs_error error;
    struct rs_csv csv;
    uint64_t digest = 0;

    rs_csv_open_lines(&csv, &(struct rs_file){path}, is_any_row, &error);
    csv.scalar = scalar;
    csv.rows_are_lines = rows_are_lines;
    while (rs_csv_next(&csv)) {
        digest = rs_hash_int(digest, csv.line * 4 + csv.is_cut * 2L + csv.is_unended);
        for (size_t i = 0; i < csv.fields.count; i++)
            digest = rs_hash_int(
                digest, (int64_t)rs_hash_bytes(csv.fields.items[i].data, csv.fields.items[i].size));
    }
    rs_csv_close(&csv);
    return digest;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = scratch_file(data, size);

    if (digest_rows(path, true, size % 2) != digest_rows(path, false, size % 2))
        abort();
    /* Such a file would start nsys, where that is installed. */
    if (!memmem(data, size, "NVIDIA Tegra", 12))
        exercise_file(path, size);
    return 0;
}
