/* Units, containers and output files. */
#include "support.h"

#include "base/heap.h"
#include "base/output.h"
#include "base/stage.h"
#include "base/task_map.h"
#include "base/units.h"
#include "base/wildcard.h"

static void quantities_keep_three_digits(void **state)
{
    (void)state;
    assert_string_equal(units_time(740).text, "740ns");
    assert_string_equal(units_time(12345).text, "12.3us");
    assert_string_equal(units_time(999499).text, "999us");
    assert_string_equal(units_time(999500).text, "1.00ms");
    assert_string_equal(units_time(7200e9).text, "7200s");
    assert_string_equal(units_bytes(1500000).text, "1.50 MB");
    assert_string_equal(units_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

static void times_are_read_exactly(void **state)
{
    (void)state;
    const struct {
        const char *text;
        int64_t ns;
    } good[] = {
        {"0", 0},       {"1.5s", 1500000000},   {" 200 MS ", 200000000},
        {".25µs", 250}, {"2min", 120000000000}, {"9223372036.854775807s", INT64_MAX},
    };
    int64_t ns = -1;
    for (size_t i = 0; i < G_N_ELEMENTS(good); i++) {
        assert_true(units_parse_time(good[i].text, &ns, NULL));
        assert_int_equal(ns, good[i].ns);
    }
    const char *const bad[] = {"", "5", "s", "-1s", "1,5s", "1e3ms", "9223372036.854775808s"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_false(units_parse_time(bad[i], &ns, NULL));
}

static bool is_old(const char *bytes, size_t size_bytes)
{
    return output_starts_with(bytes, size_bytes, "old");
}

static void write_output(const char *path, bool commit)
{
    struct output *output = output_create(path, &(struct output_rules){.recognizes = is_old}, NULL);
    assert_non_null(output);
    fputs("new", output_stream(output));
    fflush(output_stream(output));
    assert_true(!commit || output_commit(output, NULL));
    output_destroy(output);
}

static void an_output_appears_whole_or_not_at_all(void **state)
{
    (void)state;
    shell_ok("printf old > file; chmod 600 file; ln -s file link");
    write_output("link", false);
    write_output("other", false);
    assert_string_equal(shell_ok("cat file; ls -A"), "oldfile\nlink\n");
    write_output("link", true);
    assert_string_equal(shell_ok("cat file; stat -c %%a file; readlink link"), "new600\nfile\n");
}

static void a_task_map_keeps_its_values_in_place(void **state)
{
    (void)state;
    enum { IDS = 3000, PROCESSES = 3 };
    struct task_map map;
    task_map_init(&map, sizeof(uint32_t));
    const uint32_t *first = task_map_get(&map, 0, 0);
    for (uint32_t key = 0; key < IDS * PROCESSES; key++)
        *(uint32_t *)task_map_get(&map, key % PROCESSES, (uint64_t)(key / PROCESSES) << 27) += key;
    assert_ptr_equal(task_map_find(&map, 0, 0), first);

    uint32_t visits = 0;
    TASK_MAP_FOR_EACH (uint32_t, value, &map) {
        visits++;
        if (*value % 2 == 1)
            task_map_remove(&map, value);
    }
    assert_int_equal(visits, IDS * PROCESSES);
    assert_int_equal(map.count, IDS * PROCESSES / 2);
    for (uint32_t key = 0; key < IDS * PROCESSES; key++)
        assert_int_equal(
            *(uint32_t *)task_map_get(&map, key % PROCESSES, (uint64_t)(key / PROCESSES) << 27),
            key % 2 == 1 ? 0 : key);
    task_map_finish(&map);
}

static void a_heap_sorts_by_key_and_then_by_rank(void **state)
{
    (void)state;
    struct heap heap = {0};
    for (uint32_t i = 0; i < 100; i++) /* 37 and 100 share no factor, so each number comes once */
        heap_add(&heap, (struct heap_entry){i * 37 % 100 / 10, NULL, i * 37 % 10});
    for (uint32_t i = 0; i < 100; i++) {
        const struct heap_entry least = heap_pop(&heap);
        assert_int_equal(least.key * 10 + least.rank, i);
    }
    free(heap.items);
}

static void a_binary_search_finds_the_first_that_is_not_before(void **state)
{
    (void)state;
    for (uint32_t count = 0; count < 10; count++) {
        for (uint32_t bound = 0; bound < 12; bound++) {
            uint32_t at = 0;
            BINARY_SEARCH(at, count, at < bound);
            assert_int_equal(at, MIN(bound, count));
        }
    }
}

/* Every pattern and text of up to five letters, against GLib's matcher. */
static void wildcards_match_as_in_glib(void **state)
{
    (void)state;
    for (uint32_t patterns = 0; patterns < 5 * 5 * 5 * 5 * 5; patterns++) {
        for (uint32_t texts = 0; texts < 3 * 3 * 3 * 3 * 3; texts++) {
            char pattern[6] = "", text[6] = "";
            for (uint32_t i = 0, p = patterns, t = texts; i < 5; i++, p /= 5, t /= 3) {
                pattern[i] = "ab*?"[p % 5];
                text[i] = "ab"[t % 3];
            }
            assert_int_equal(wildcard_matches(pattern, text),
                             g_pattern_match_simple(pattern, text));
        }
    }
}

/* Each item is a number and, after an odd one, its square. */
static void check_numbers(void *user, const void *items, size_t size_bytes)
{
    uint64_t *expected = user;
    for (const uint64_t *at = items, *const end = at + size_bytes / sizeof *at; at < end;) {
        const uint64_t number = *at++;
        if (number == *expected && (number % 2 == 0 || *at++ == number * number))
            ++*expected;
    }
}

static void a_stage_hands_on_every_item_in_order(void **state)
{
    (void)state;
    const uint64_t counts[] = {0, 1, 1000000};
    struct workers *workers = workers_create();
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        uint64_t expected = 0;
        struct stage stage;
        stage_init(&stage, workers, check_numbers, &expected);
        for (uint64_t number = 0; number < counts[i]; number++) {
            const uint64_t item[] = {number, number * number};
            memcpy(stage.next, item, sizeof item);
            stage_commit(&stage, (1 + number % 2) * sizeof number);
        }
        stage_finish(&stage);
        assert_int_equal(expected, counts[i]);
    }
    workers_destroy(workers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantities_keep_three_digits),
        cmocka_unit_test(times_are_read_exactly),
        cmocka_unit_test(a_task_map_keeps_its_values_in_place),
        cmocka_unit_test(a_heap_sorts_by_key_and_then_by_rank),
        cmocka_unit_test(a_binary_search_finds_the_first_that_is_not_before),
        cmocka_unit_test(a_stage_hands_on_every_item_in_order),
        cmocka_unit_test(wildcards_match_as_in_glib),
        SCENARIO(an_output_appears_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
