/* Each kind of wait in a program that was not changed: its reason, its line, and who ended it. */
#include "recording.h"

#include <stdlib.h>

enum { MS = 1000000 };

static const struct happening *const *waits_at(const char *marker)
{
    return happenings(EMBER_EV_WAIT_BEGIN, "waits.c", marker);
}

static void assert_held(const struct happening *wait, uint32_t thread, const char *marker)
{
    assert_int_equal(wait->field[EMBER_F_WAIT_BEGIN_REASON].u, EMBER_REASON_LOCK);
    assert_non_null(wait->holder);
    assert_int_equal(wait->holder->field[EMBER_F_LOCK_HOLDER_THREAD].u, number_of_thread(thread));
    const struct happening *const *holders = happenings(EMBER_EV_LOCK_HOLDER, "waits.c", marker);
    assert_true(count_of(holders) > 0);
    assert_int_equal(wait->holder->site.line, holders[0]->site.line);
}

static uint32_t main_thread(void)
{
    return the_one(EMBER_EV_PROCESS_BEGIN, NULL, NULL)->thread;
}

static void a_thread_has_a_start_a_name_and_a_join(void **state)
{
    (void)state;
    assert_string_equal(record(BUILT "waits lives"), "brief\n");
    const struct happening *begin = the_one(EMBER_EV_THREAD_BEGIN, "waits.c", "create");
    assert_string_equal(begin->site.name, "lives");
    assert_string_equal(name_of_thread(begin->thread), "brief");
    the_one(EMBER_EV_POST, "waits.c", "create");
    const struct happening *join = the_wait("waits.c", "join", EMBER_REASON_JOIN);
    assert_int_equal(waker_of(join)->thread, begin->thread);
}

static void threads_that_reuse_an_id_are_each_joined_once(void **state)
{
    (void)state;
    record(BUILT "waits churn");
    g_autoptr(GHashTable) joined = g_hash_table_new(NULL, NULL);
    for (const struct happening *const *join = waits_at("join_many"); *join != NULL; join++)
        g_hash_table_add(joined, GUINT_TO_POINTER(waker_of(*join)->thread));
    assert_int_equal(g_hash_table_size(joined), 800);
}

static void a_contended_mutex_names_its_holder(void **state)
{
    (void)state;
    record(BUILT "waits contended");
    const struct happening *wait = the_wait("waits.c", "want_mutex", EMBER_REASON_LOCK);
    assert_string_equal(name_of_thread(wait->thread), "waiter");
    assert_int_not_equal(wait->field[EMBER_F_WAIT_BEGIN_OBJECT].u, 0);
    assert_true(wait->duration_ns >= 9 * MS);
    assert_held(wait, main_thread(), "hold_mutex");

    record(BUILT "waits c11");
    wait = the_wait("waits.c", "want_c11_mutex", EMBER_REASON_LOCK);
    assert_held(wait, main_thread(), "hold_c11_mutex");
}

static void uncontended_calls_leave_no_events(void **state)
{
    (void)state;
    record(BUILT "waits uncontended");
    assert_int_equal(count_of(waits_at("want_mutex")), 0);
    /* The thread's start and its end. */
    assert_int_equal(count_of(happenings(EMBER_EV_POST, NULL, NULL)), 2);
}

static void readers_name_the_writer(void **state)
{
    (void)state;
    record(BUILT "waits readers");
    const struct happening *const *waits = waits_at("want_to_read");
    assert_int_equal(count_of(waits), 2);
    assert_held(waits[0], main_thread(), "hold_to_write");
    assert_held(waits[1], main_thread(), "hold_to_write");
}

static void a_waiter_knows_who_woke_it(void **state)
{
    (void)state;
    record(BUILT "waits wakes");
    const struct happening *const *waits = waits_at("wait_for_signal");
    assert_int_equal(count_of(waits), 4);
    size_t signalled = 0;
    size_t by_broadcast = 0;
    for (size_t i = 0; i < 4; i++) {
        signalled += waker_of(waits[i]) == the_one(EMBER_EV_POST, "waits.c", "signal");
        by_broadcast += waker_of(waits[i]) == the_one(EMBER_EV_POST, "waits.c", "broadcast");
        assert_string_equal(name_of_thread(waker_of(waits[i])->thread), "waker");
    }
    assert_int_equal(signalled, 1);
    assert_int_equal(by_broadcast, 3);
    assert_ptr_equal(waker_of(the_wait("waits.c", "wait_for_post", EMBER_REASON_CONDITION)),
                     the_one(EMBER_EV_POST, "waits.c", "post"));
}

static void no_edge_of_a_relay_is_wrong(void **state)
{
    (void)state;
    record(BUILT "waits relay");
    size_t edges = 0;
    const struct happening *const *waits = waits_at("take_baton");
    for (const struct happening *const *wait = waits; *wait != NULL; wait++) {
        if ((*wait)->awaited == NULL)
            continue;
        const int from = atoi(name_of_thread(waker_of(*wait)->thread));
        assert_int_equal((from + 1) % 4, atoi(name_of_thread((*wait)->thread)));
        edges++;
    }
    assert_true(edges > 0 && edges >= count_of(waits) * 9 / 10);
}

static void nobody_ends_a_wait_that_times_out(void **state)
{
    (void)state;
    record(BUILT "waits timeout");
    assert_null(the_wait("waits.c", "timeout", EMBER_REASON_CONDITION)->awaited);
}

static void each_round_of_a_barrier_has_its_own_key(void **state)
{
    (void)state;
    record(BUILT "waits barriers");
    const struct happening *const *waits = waits_at("barrier");
    assert_int_equal(count_of(waits), 10);
    for (size_t round = 0; round < 5; round++) {
        assert_int_equal(waits[round]->field[EMBER_F_WAIT_BEGIN_REASON].u, EMBER_REASON_BARRIER);
        assert_ptr_equal(waker_of(waits[round]), waker_of(waits[5 + round]));
        assert_ptr_not_equal(waker_of(waits[round]), waker_of(waits[(round + 1) % 5]));
    }
}

static void sleeps_last_as_long_as_they_were_asked_to(void **state)
{
    (void)state;
    record(BUILT "waits sleeps");
    const char *const markers[] = {"usleep", "nanosleep", "poll"};
    for (size_t i = 0; i < G_N_ELEMENTS(markers); i++)
        assert_true(the_wait("waits.c", markers[i], EMBER_REASON_SLEEP)->duration_ns >= 19 * MS);
    assert_int_equal(count_of(waits_at("glance")), 0);
    the_wait("waits.c", "reap", EMBER_REASON_JOIN);
}

static void io_that_blocks_is_a_wait(void **state)
{
    (void)state;
    record(BUILT "waits pipes");
    const char *const markers[] = {"read", "fgets", "getc", "write"};
    for (size_t i = 0; i < G_N_ELEMENTS(markers); i++)
        assert_true(the_wait("waits.c", markers[i], EMBER_REASON_IO)->duration_ns >= 9 * MS);
}

static void a_descriptor_is_waited_for_only_while_it_can_block(void **state)
{
    (void)state;
    record(BUILT "waits nonblocking");
    assert_in_range(count_of(waits_at("read_in_vain")), 0, 2);
    the_wait("waits.c", "read_blocking", EMBER_REASON_IO);
}

static void io_that_only_copies_is_work(void **state)
{
    (void)state;
    record(BUILT "waits copies");
    /* Of 440 calls, the first may wait for a page of the program. */
    assert_true(count_of(waits_at("copy")) <= 2);
}

static void cplusplus_waits_are_at_the_users_lines(void **state)
{
    (void)state;
    const char *const compilers[] = {"g++ -O0", "clang++ -O2"};
    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
        shell_ok("%s -g -pthread " PROGRAMS "standard.cpp -o standard", compilers[i]);
        record("./standard");
        const struct happening *wait = the_wait("standard.cpp", "wait", EMBER_REASON_CONDITION);
        assert_string_equal(wait->site.name, "shop::Till::queue");
        assert_ptr_equal(waker_of(wait), the_one(EMBER_EV_POST, "standard.cpp", "notify"));
        the_one(EMBER_EV_THREAD_BEGIN, "standard.cpp", "create");
        the_wait("standard.cpp", "sleep", EMBER_REASON_SLEEP);
        the_wait("standard.cpp", "join", EMBER_REASON_JOIN);
    }
}

static void each_way_to_a_call_has_its_own_site(void **state)
{
    (void)state;
    shell_ok("g++ -std=c++17 -O0 -g " PROGRAMS "paths.cpp -o paths");
    record("./paths");
    for (int n = 1; n <= 40; n++) {
        const char *const name = text_of("rest<%d>", n);
        int count = 0;
        for (const struct happening *const *wait = happenings(EMBER_EV_WAIT_BEGIN, NULL, NULL);
             *wait != NULL; wait++)
            count += strcmp((*wait)->site.name, name) == 0;
        assert_int_equal(count, n);
    }
}

static void a_plugin_where_a_runtime_lay_has_its_own_waits(void **state)
{
    (void)state;
    shell_ok("cc -g " PROGRAMS "reloads.c -o reloads && cc -g -shared -fPIC " PROGRAMS
             "reloads.c -o libgomp-copy.so && cp libgomp-copy.so plugin.so");
    g_auto(GStrv) places = g_strsplit(record("./reloads ./libgomp-copy.so ./plugin.so"), "\n", 0);
    the_wait("reloads.c", "park", EMBER_REASON_CONDITION);
    if (strcmp(places[0], places[1]) != 0)
        skip_because("this machine loaded the second library at another address");
}

static void a_rust_mutex_is_a_lock(void **state)
{
    (void)state;
    if (shell("rustc --version").status != 0)
        skip_because("rustc is not installed");
    shell_ok("rustc -g " PROGRAMS "standard.rs");
    record("./standard");
    const struct happening *wait = the_wait("standard.rs", "lock", EMBER_REASON_LOCK);
    assert_string_equal(name_of_thread(wait->thread), "waiter");
    assert_non_null(wait->holder);
    assert_int_equal(wait->holder->field[0].u, number_of_thread(main_thread()));
}

/* The reason that reports give to the longest wait at a marked line. Some libraries yield for a
 * while before they sleep, and that is left out. */
static const char *reason_at(const char *file, const char *marker)
{
    return g_strchomp(
        (char *)shell_ok("emberline stats --json trace.ember | jq -r --argjson line "
                         "$(grep -n '@%s ' " PROGRAMS "%s | cut -d: -f1) "
                         "'[.waits[] | select(.reason != \"yield\" and .line == $line and (.file | "
                         "endswith(\"%s\")))] | max_by(.total_s).reason'",
                         marker, file, file));
}

static void locks_and_barriers_are_known_by_their_use(void **state)
{
    (void)state;
    const char *const file = "built_on.cpp";
    shell_ok("g++ -std=c++20 -g " PROGRAMS "%s $(pkg-config --cflags --libs glib-2.0) -o built",
             file);
    record("./built");
    assert_string_equal(reason_at(file, "barrier"), "barrier");
    assert_string_equal(reason_at(file, "own"), "barrier");
    assert_string_equal(reason_at(file, "latch"), "condition");
    assert_string_equal(reason_at(file, "items"), "condition");
    assert_non_null(the_wait(file, "glib", EMBER_REASON_LOCK)->holder);
    assert_non_null(the_wait(file, "guard", EMBER_REASON_LOCK)->holder);
    assert_int_equal(waker_of(the_wait(file, "once", EMBER_REASON_JOIN))->thread, main_thread());
}

static void rusts_other_locks_are_known_by_their_names(void **state)
{
    (void)state;
    const char *const file = "built_on.rs";
    require_program("rustc");
    shell_ok("rustc -g " PROGRAMS "%s", file);
    record("./built_on");
    assert_string_equal(reason_at(file, "read"), "lock");
    assert_string_equal(reason_at(file, "write"), "lock");
    assert_string_equal(reason_at(file, "barrier"), "barrier");
    assert_string_equal(reason_at(file, "once"), "join");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(a_thread_has_a_start_a_name_and_a_join),
        SCENARIO(threads_that_reuse_an_id_are_each_joined_once),
        SCENARIO(a_contended_mutex_names_its_holder),
        SCENARIO(uncontended_calls_leave_no_events),
        SCENARIO(readers_name_the_writer),
        SCENARIO(locks_and_barriers_are_known_by_their_use),
        SCENARIO(rusts_other_locks_are_known_by_their_names),
        SCENARIO(a_waiter_knows_who_woke_it),
        SCENARIO(no_edge_of_a_relay_is_wrong),
        SCENARIO(nobody_ends_a_wait_that_times_out),
        SCENARIO(each_round_of_a_barrier_has_its_own_key),
        SCENARIO(sleeps_last_as_long_as_they_were_asked_to),
        SCENARIO(io_that_blocks_is_a_wait),
        SCENARIO(a_descriptor_is_waited_for_only_while_it_can_block),
        SCENARIO(io_that_only_copies_is_work),
        SCENARIO(cplusplus_waits_are_at_the_users_lines),
        SCENARIO(each_way_to_a_call_has_its_own_site),
        SCENARIO(a_plugin_where_a_runtime_lay_has_its_own_waits),
        SCENARIO(a_rust_mutex_is_a_lock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
