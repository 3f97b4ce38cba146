/* Collections of the Boehm collector, in a program that knows nothing of the recorder. */
#include "recording.h"

#include <stdlib.h>

static size_t world_stops_at(const char *marker)
{
    size_t count = 0;
    for (const struct happening *const *gc = happenings(EMBER_EV_GC_BEGIN, "collect.c", marker);
         *gc != NULL; gc++) {
        assert_true((*gc)->duration_ns >= 0);
        count += (*gc)->field[EMBER_F_GC_BEGIN_SCOPE].u == EMBER_SCOPE_WORLD;
    }
    return count;
}

static void build(const char *flags)
{
    if (shell("pkg-config bdw-gc").status != 0)
        skip_because("the Boehm collector is not installed");
    shell_ok("cc -O2 -g -pthread %s " PROGRAMS "collect.c -o collect -lgc", flags);
}

static void each_collection_stops_the_world_at_its_line(void **state)
{
    (void)state;
    build("");
    record("./collect collect");
    assert_int_equal(world_stops_at("collect"), 5);
    assert_true(count_of(happenings(EMBER_EV_HEAP_SIZE, NULL, NULL)) >= 5);

    /* The program prints the collector's own count. */
    const int counted = atoi(record("./collect allocate"));
    assert_true(counted > 0);
    assert_int_equal(world_stops_at("allocate"), counted);
}

static void it_collects_as_often_as_unrecorded(void **state)
{
    (void)state;
    build("");
    const double unrecorded = atof(shell_ok("./collect allocate"));
    assert_near(atof(record("./collect allocate")), unrecorded, unrecorded / 10);
}

static void the_programs_own_filter_of_roots_is_kept(void **state)
{
    (void)state;
    build("-DFILTERS");
    record("./collect own_filter");
}

static void a_heap_that_grows_without_a_collection_is_reported(void **state)
{
    (void)state;
    build("");
    const double size_bytes = atof(record("./collect grow"));
    const struct happening *const *sizes = happenings(EMBER_EV_HEAP_SIZE, NULL, NULL);
    assert_true(size_bytes >= 8 << 20 && sizes[0] != NULL);
    assert_near(sizes[count_of(sizes) - 1]->field[0].u, size_bytes, 0);
}

static void the_programs_own_callback_is_kept(void **state)
{
    (void)state;
    const char *const flags[] = {"", "-fno-plt -Wl,-z,now,-z,relro"};
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        build(flags[i]);
        record("./collect own_callback");
        assert_int_equal(world_stops_at("collect"), 5);
    }
}

static void a_collector_that_comes_with_a_plugin_is_seen(void **state)
{
    (void)state;
    build("-shared -fPIC");
    record(BUILT "host ./collect collect");
    assert_int_equal(world_stops_at("collect"), 5);
    record(BUILT "host ./collect own_callback");
    assert_int_equal(world_stops_at("collect"), 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(each_collection_stops_the_world_at_its_line),
        SCENARIO(it_collects_as_often_as_unrecorded),
        SCENARIO(the_programs_own_filter_of_roots_is_kept),
        SCENARIO(a_heap_that_grows_without_a_collection_is_reported),
        SCENARIO(the_programs_own_callback_is_kept),
        SCENARIO(a_collector_that_comes_with_a_plugin_is_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
