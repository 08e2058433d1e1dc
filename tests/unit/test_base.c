/* tests/unit/test_base.c: numbers, ranges, sorting and tables. */
#include "base/intervals.h"
#include "base/ranges.h"
#include "base/sort.h"
#include "base/units.h"
#include "model/table.h"
#include "unit.h"

static int64_t random_below(uint64_t *seed, int64_t bound)
{
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return (int64_t)(*seed >> 33) % bound;
}

static void decimals_are_exact(void **state)
{
    static const struct {
        char text[40];
        int64_t ns;
    } cases[] = {
        {"1712195495519689.047", 1712195495519689047},
        {"0.0005", 1},
        {"0.00049", 0},
        {"-1.5", -1500},
        {"1.5e3", 1500000},
        {"25E-4", 3},
        {".5", 500},
        {"9223372036854775.807", INT64_MAX},
        {"9223372036854775.808", RS_UNKNOWN},
        {"18446744073709551.617", RS_UNKNOWN},
        {"1e9999", RS_UNKNOWN},
        {"", RS_UNKNOWN},
        {".", RS_UNKNOWN},
        {"1e", RS_UNKNOWN},
        {"1.2.3", RS_UNKNOWN},
        {"inf", RS_UNKNOWN},
    };

    for (size_t i = 0; i < RS_COUNT(cases); i++) {
        assert_int_equal(rs_parse_decimal(rs_bytes_of(cases[i].text), 3), cases[i].ns);
        assert_int_equal(rs_parse_padded_decimal(rs_bytes_of(cases[i].text), 3), cases[i].ns);
    }
}

static void quantities_for_people(void **state)
{
    assert_string_equal(rs_human_time(999).text, "999 ns");
    assert_string_equal(rs_human_time(999600).text, "1.00 ms");
    assert_string_equal(rs_human_time(-46600000000).text, "-46.6 s");
    assert_string_equal(rs_human_time(RS_UNKNOWN).text, "-");
    assert_string_equal(rs_human_bytes(4710).text, "4.71 kB");
    assert_string_equal(rs_human_count(-123456789).text, "-123,456,789");
    assert_int_equal(rs_parse_duration(rs_bytes_of("1.5 ms")), 1500000);
    assert_int_equal(rs_parse_duration(rs_bytes_of("15")), RS_UNKNOWN);
}

static void any_list_survives_as_ranges(void **state)
{
    uint64_t seed = 1;

    for (int round = 0; round < 500; round++) {
        int64_t values[12], count = 1 + random_below(&seed, 12);
        rs_ranges built = {0}, parsed = {0};
        struct rs_arena arena = {0};
        struct rs_error error;

        for (int64_t i = 0; i < count; i++)
            rs_ranges_append(&built,
                             values[i] = random_below(&seed, 3) ? 2 * i : random_below(&seed, 9));
        assert_int_equal(
            rs_ranges_parse(&parsed, rs_ranges_describe(&built, SIZE_MAX, &arena), &error), RS_OK);
        assert_int_equal(rs_ranges_length(&parsed), count);
        for (int64_t i = 0; i < count; i++) {
            assert_int_equal(rs_ranges_at(&parsed, i), values[i]);
            assert_int_equal(values[rs_ranges_position(&parsed, values[i])], values[i]);
        }
        RS_VEC_FREE(&built);
        RS_VEC_FREE(&parsed);
        rs_arena_free(&arena);
    }
}

static void sorting_is_stable(void **state)
{
    uint64_t seed = 2;

    for (uint32_t count = 0; count < 400; count++) {
        rs_keys keys = {0};
        uint64_t sum = 0;

        for (uint32_t i = 0; i < count; i++)
            RS_PUSH(&keys, (struct rs_key){random_below(&seed, 4), random_below(&seed, 9), i});
        rs_keys_sort(&keys);
        for (uint32_t i = 1; i < count; i++) {
            struct rs_key a = keys.items[i - 1], b = keys.items[i];

            assert_true(a.major * 10000 + a.minor * 1000 + a.item <
                        b.major * 10000 + b.minor * 1000 + b.item);
            sum += b.item + (i == 1 ? a.item : 0);
        }
        assert_int_equal(sum, (uint64_t)count * (count ? count - 1 : 0) / 2);
        RS_VEC_FREE(&keys);
    }
}

static void intervals_merge(void **state)
{
    rs_intervals set = {0};

    rs_intervals_add(&set, 0, 10);
    rs_intervals_add(&set, 2, 4);
    rs_intervals_add(&set, 10, 12);
    rs_intervals_add(&set, 20, 30);
    assert_int_equal(set.count, 2);
    assert_int_equal(rs_intervals_within_ns(&set, 5, 25), 12);
    assert_int_equal(rs_intervals_within_ns(&set, 12, 20), 0);
    RS_VEC_FREE(&set);
}

static void merging_tables_does_not_depend_on_how_rows_were_shared(void **state)
{
    const struct rs_schema schema = {
        "t",
        (const struct rs_column[]){{"name", RS_TEXT, .fold = RS_KEY},
                                   {"sum", RS_DURATION, .fold = RS_SUM},
                                   {"least", RS_DURATION, .fold = RS_MIN},
                                   {0}},
    };
    static const char *const names[] = {"a", "b", "", NULL};
    struct rs_table *whole = rs_table_create(&schema), *shares[3];
    uint64_t seed = 3;

    for (size_t i = 0; i < RS_COUNT(shares); i++)
        shares[i] = rs_table_create(&schema);
    for (int i = 0; i < 200; i++) {
        int64_t name = random_below(&seed, 4);
        int64_t value = i % 5 ? random_below(&seed, 1000) << (name ? 0 : 52) : RS_UNKNOWN;
        struct rs_row row = RS_ROW(rs_text(names[name]), rs_int(value), rs_int(value));

        rs_table_add(whole, row);
        rs_table_add(shares[random_below(&seed, 3)], row);
    }
    rs_table_merge(shares[2], shares[1]);
    rs_table_merge(shares[0], shares[2]);
    rs_table_sort(whole, "-sum");
    rs_table_sort(shares[0], "-sum");
    assert_int_equal(shares[0]->row_count, 4);
    assert_int_equal(rs_table_get(whole, 0, "sum").number, RS_OVERFLOW);
    for (size_t row = 0; row < 4; row++)
        assert_memory_equal(rs_table_row(whole, row) + 1, rs_table_row(shares[0], row) + 1,
                            2 * sizeof(union rs_cell));
    rs_table_destroy(whole);
    for (size_t i = 0; i < RS_COUNT(shares); i++)
        rs_table_destroy(shares[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decimals_are_exact),
        cmocka_unit_test(quantities_for_people),
        cmocka_unit_test(any_list_survives_as_ranges),
        cmocka_unit_test(sorting_is_stable),
        cmocka_unit_test(intervals_merge),
        cmocka_unit_test(merging_tables_does_not_depend_on_how_rows_were_shared),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
