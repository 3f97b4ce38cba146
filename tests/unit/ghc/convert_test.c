/* Which events an eventlog turns into. Types are given by their numbers in GHC's format. */
#include <string.h>

#include "import/import.h"
#include "import/text/print.h"
#include "support.h"
#include "writer.h"

/* The saved log in the text form, thread after thread, and then its problems. */
static const char *read_log(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ember_trace) trace = import_open((const char *[]){"log", NULL}, NULL, &error);
    if (trace == NULL)
        return text_of("error: %s", error->message);
    g_autoptr(GString) text = g_string_new(NULL);
    ember_batch *batch = ember_batch_create();
    for (uint32_t chunk = 0; chunk < ember_trace_describe(trace)->chunk_count; chunk++) {
        ember_error failure;
        assert_true(ember_trace_read(trace, chunk, batch, &failure));
        for (uint32_t i = 0; i < batch->event_count; i++)
            text_print_line(text, trace, ember_trace_chunk(trace, chunk)->thread,
                            &batch->events[i]);
    }
    ember_batch_destroy(batch);
    ember_problem problem;
    for (uint32_t i = 0; ember_trace_problem(trace, i, &problem); i++)
        g_string_append_printf(text, "problem at %d: %s\n", (int)problem.offset_bytes,
                               problem.message);
    g_string_append_printf(text, "%d events\n",
                           (int)ember_trace_describe(trace)->source_event_count);
    return text_of("%s", text->str);
}

static const char *converted(void)
{
    log_end();
    log_save(0);
    return read_log();
}

static void run_thread(int thread, uint64_t from_ns, uint64_t to_ns, int status)
{
    log_event(1, from_ns, "4", thread);
    log_event(2, to_ns, "424", thread, status, 0);
}

static void gc_stats(uint64_t time_ns, int generation, int threads)
{
    log_event(53, time_ns, "428884888", 0, generation, 1000, 20, 30, threads, 600, 1000, 250);
}

static void a_long_silence_is_idling_and_a_short_one_is_not(void **state)
{
    (void)state;
    log_begin();
    log_block(0);
    log_event(0, 100, "4", 7);
    run_thread(7, 200, 300, 3);
    run_thread(7, 10300, 20000, 7);
    run_thread(7, 30001, 40000, 5);
    assert_contains(converted(), "300 0 task_suspend task=7 reason=yield\n"
                                 "10300 0 task_run task=7\n"
                                 "20000 0 task_suspend task=7 reason=mvar\n"
                                 "20000 0 idle_begin\n"
                                 "30001 0 idle_end\n"
                                 "30001 0 task_run task=7\n"
                                 "40000 0 task_done task=7\n");
}

static void an_unknown_stop_status_is_kept_as_its_number(void **state)
{
    (void)state;
    log_begin();
    log_block(0);
    run_thread(1, 10, 20, 77);
    log_event(1, 30, "4", 1);
    log_event(2, 40, "424", 1, 8, 9);
    const char *text = converted();
    assert_contains(text, "20 0 task_suspend task=1 reason=other code=77\n");
    assert_contains(text, "40 0 task_suspend task=1 reason=black_hole on=9\n");
}

static void the_statuses_of_ghc_7_8_2_are_one_higher(void **state)
{
    (void)state;
    log_begin();
    log_declare(59, UNDECLARED);
    log_block(0);
    run_thread(1, 10, 20, 8);
    run_thread(1, 30, 40, 13);
    const char *text = converted();
    assert_contains(text, "20 0 task_suspend task=1 reason=mvar\n");
    assert_contains(text, "40 0 task_suspend task=1 reason=stm\n");
}

static void the_capability_that_writes_statistics_leads(void **state)
{
    (void)state;
    log_begin();
    log_block(0);
    log_event(9, 105, "");
    log_event(21, 120, "");
    log_event(20, 150, "");
    log_event(22, 160, "");
    log_event(10, 250, "");
    log_block(1);
    log_event(12, 100, "");
    log_event(9, 110, "");
    log_event(21, 115, "");
    log_block(1); /* the rest of the collection lies in the next block */
    log_event(20, 140, "");
    log_event(22, 160, "");
    gc_stats(205, 1, 2);
    log_event(10, 200, "");
    const char *text = converted();
    assert_contains(text, "105 0 gc_begin generation=0 scope=helper\n"
                          "105 0 gc_phase phase=waiting\n"
                          "120 0 gc_phase phase=working\n"
                          "150 0 gc_phase phase=waiting\n"
                          "250 0 gc_end\n");
    assert_contains(text, "100 1 gc_request parallel=true\n");
    assert_contains(text, "110 1 gc_begin generation=1 scope=world\n"
                          "140 1 gc_phase phase=waiting\n"
                          "160 1 gc_phase phase=working\n"
                          "200 1 gc_end\n"
                          "200 1 gc_stats generation=1 copied=1000 slop=20 fragmentation=30 "
                          "threads=2 max_copied=600 parallel_copied=1000 balanced=250\n");
}

static void without_statistics_the_capability_that_asked_leads(void **state)
{
    (void)state;
    log_begin();
    log_declare(53, UNDECLARED);
    log_block(0);
    log_event(9, 105, "");
    log_event(10, 250, "");
    log_block(1);
    log_event(12, 100, "");
    log_event(9, 110, "");
    log_event(10, 200, "");
    const char *text = converted();
    assert_contains(text, "105 0 gc_begin generation=0 scope=helper\n");
    assert_contains(text, "110 1 gc_begin generation=0 scope=world\n");
    assert_contains(text, "does not log generations");
}

static const char *small_run(void)
{
    log_block(0);
    log_event(0, 5, "4", 1);
    run_thread(1, 10, 20, 1);
    log_event(9, 30, "");
    gc_stats(41, 0, 1);
    log_event(10, 40, "");
    log_event(34, 50, "8888888", 7, 6, 5, 4, 3, 2, 1);
    return converted();
}

static void events_go_by_their_declared_sizes(void **state)
{
    (void)state;
    log_begin();
    const char *today = small_run();
    assert_contains(today, "pooled=7 dud=6 overflowed=5 converted=4 gcd=3 fizzled=2 remaining=1");

    log_begin();
    log_declare(2, 18);
    log_declare(9, 3);
    log_declare(18, 22);
    log_declare(34, 64);
    log_declare(53, 90);
    assert_string_equal(small_run(), today);

    log_begin();
    log_declare(2, 6);
    log_declare(53, 50);
    assert_contains(small_run(), "parallel_copied=1000\n");
}

static void unknown_types_are_counted_and_skipped(void **state)
{
    (void)state;
    log_begin();
    log_declare(900, 5);
    log_declare(901, VARIABLE);
    log_block(0);
    log_event(1, 10, "4", 1);
    log_event(900, 11, "4", 0xffff);
    log_event(901, 12, "s", "hdrb");
    log_event(2, 20, "424", 1, 5, 0);
    const char *text = converted();
    assert_contains(text, "10 0 task_run task=1\n20 0 task_done task=1\n");
    assert_contains(text, "\n4 events\n");
    assert_lacks(text, "problem");
}

static void the_end_marker_may_lie_inside_the_last_block(void **state)
{
    (void)state;
    log_begin();
    const size_t block = log_block(NO_CAPABILITY);
    log_event(45, 10, "2", 0);
    log_end();
    log_patch(block + 10, 4, 24 + 12 + 2);
    log_save(0);
    assert_contains(read_log(), "process_end");
    assert_lacks(read_log(), "problem");
}

static void a_stop_ends_its_own_threads_span_or_else_the_latest(void **state)
{
    (void)state;
    log_begin();
    log_block(1); /* first in the file, with the later times */
    log_event(1, 400, "4", 1);
    log_event(19, 500, "s", "STOP a");
    log_event(19, 700, "s", "STOP a");
    log_event(19, 800, "s", "STOP a");
    log_event(19, 810, "s", "START open");
    log_event(2, 900, "424", 1, 5, 0);
    log_block(0);
    log_event(1, 50, "4", 1);
    log_event(19, 100, "s", "START a");
    log_event(2, 150, "424", 1, 3, 0);
    log_event(1, 160, "4", 2);
    log_event(19, 200, "s", "START a");
    const char *text = converted();
    assert_contains(text, "100 - stretch name=\"a\" duration_ns=400\n"
                          "200 - stretch name=\"a\" duration_ns=500\n"
                          "810 - stretch name=\"open\" duration_ns=90\n"
                          "900 - ");
    assert_contains(text, "800 1 mark text=\"STOP a\" message=true\n");
}

static void a_span_may_hold_more_spans_than_memory_does(void **state)
{
    (void)state;
    enum { INNER = 20000 };
    log_begin();
    log_block(0);
    log_event(19, 1, "s", "START outer");
    for (uint64_t i = 1; i <= INNER; i++) {
        log_event(19, 10 * i, "s", "START inner");
        log_event(19, 10 * i + i % 7, "s", "STOP inner");
    }
    log_event(19, 10 * INNER + 9, "s", "STOP outer");
    log_event(58, 10 * INNER + 50, "s", "end");

    g_autoptr(GString) expected = g_string_new("1 - stretch name=\"outer\" duration_ns=200008\n");
    for (int i = 1; i <= INNER; i++)
        g_string_append_printf(expected, "%d - stretch name=\"inner\" duration_ns=%d\n", 10 * i,
                               i % 7);
    assert_non_null(strstr(converted(), expected->str));
}

static void labels_past_the_limit_are_left_out_and_noted(void **state)
{
    (void)state;
    log_begin();
    log_block(0);
    for (int i = 1; i <= 100001; i++) {
        char label[16];
        g_snprintf(label, sizeof label, "r%d", i);
        log_event(44, (uint64_t)i, "4s", i, label);
    }
    log_event(44, 200000, "4s", 5, "r1");
    const char *text = converted();
    assert_contains(text, "name=\"r100000\"\n200000 0 task_name task=5 name=\"r1\"\n");
    assert_contains(text, "more labels than the limit");
}

static void a_long_run_of_sparks_keeps_its_place_among_other_events(void **state)
{
    (void)state;
    static const char *const steps[] = {"created", "dud", "overflowed", "run"};
    g_autoptr(GString) expected = g_string_new("1 0 task_run task=7\n");
    log_begin();
    log_block(0);
    log_event(1, 1, "4", 7);
    for (uint32_t i = 2; i < 40000; i++) {
        if (i == 30000 || i == 30500) {
            log_event(39, i, "2", 3);
            g_string_append_printf(expected, "%u 0 spark_step step=stolen victim=3\n", i);
        } else {
            log_event(35 + i % 4, i, "");
            g_string_append_printf(expected, "%u 0 spark_step step=%s\n", i, steps[i % 4]);
        }
    }
    log_event(2, 40000, "424", 7, 5, 0);
    const char *text = converted();
    assert_non_null(strstr(text, text_of("%s40000 0 task_done task=7\n", expected->str)));
    assert_contains(text, "\n40000 events\n");
}

static void a_zero_byte_does_not_end_a_message(void **state)
{
    (void)state;
    log_begin();
    log_block(0);
    log_event(181, 10, "s2s2", "a", 0, "b", 0x4100);
    assert_contains(converted(), "mark text=\"a\\\\x00\\\\x00bA\\\\x00\" message=true\n");
}

static void marking_within_a_sync_is_not_concurrent(void **state)
{
    (void)state;
    static const uint32_t types[] = {200, 201, 202, 202, 200, 201, 203, 203, 204, 205};
    log_begin();
    log_block(NO_CAPABILITY);
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        log_event(types[i], 100 * (i + 1), "");
    assert_contains(converted(),
                    "100 - stretch name=\"concurrent mark\" duration_ns=100 kind=gc_concurrent\n"
                    "300 - stretch name=\"collector sync\" duration_ns=500 kind=gc_sync\n"
                    "900 - stretch name=\"concurrent sweep\" duration_ns=100 kind=gc_concurrent\n");
}

static void main_is_found_where_threads_do_not_share_the_process_id(void **state)
{
    (void)state;
    log_begin();
    log_block(0);
    log_event(0, 25, "4", 1);
    log_event(0, 55, "4", 2);
    log_block(NO_CAPABILITY);
    log_event(32, 1, "44", 0, 500);
    log_event(29, 2, "4s", 0, "GHC-9.8.2 rts_thr");
    log_event(55, 10, "828", 0xb, 0, 9002);
    static const uint64_t entries_ns[][2] = {{20, 30}, {50, 900}, {910, 920}};
    for (size_t i = 0; i < G_N_ELEMENTS(entries_ns); i++) {
        log_event(55, entries_ns[i][0], "828", 0xa, 0, 9001);
        log_event(57, entries_ns[i][1], "8", 0xa);
    }
    const char *text = converted();
    assert_contains(text, "50 - phase phase=mut\n910 - phase phase=exit\n");
    assert_contains(text, "55 0 task_spawn task=2 name=\"main\"");
}

static void a_worker_that_enters_first_is_not_main(void **state)
{
    (void)state;
    log_begin();
    log_block(NO_CAPABILITY);
    log_event(55, 1, "828", 0xb, 0, 502);
    log_event(32, 2, "44", 0, 500);
    log_event(29, 3, "4s", 0, "GHC-9.0.2 rts_thr_l");
    log_event(55, 20, "828", 0xa, 0, 500);
    log_event(57, 30, "8", 0xa);
    log_event(55, 50, "828", 0xa, 0, 500);
    assert_contains(converted(), "\n50 - phase phase=mut\n");
}

/* Three blocks of capability 0, each with one run of a thread. Returns where the second's events
 * start; its marker lies 24 bytes before. */
static size_t three_blocks(void)
{
    log_begin();
    log_block(0);
    run_thread(1, 10, 20, 3);
    log_block(0);
    const size_t offset = log_event(19, 30, "s", "hello");
    run_thread(1, 40, 50, 3);
    log_block(0);
    run_thread(1, 60, 70, 5);
    log_end();
    return offset;
}

static void damage_is_named_with_its_offset_and_costs_one_block(void **state)
{
    (void)state;
    static const struct {
        int at;
        size_t size;
        uint64_t value;
        int named_at;
        const char *message;
    } cases[] = {
        {0, 2, 777, 0, "an event has the impossible type 777"},
        {0, 2, 0xffff, 0, "an event has the impossible type 65535"},
        {10, 2, 5000, 0, "an event has the impossible length 5000"},
        {2, 8, UINT64_C(1) << 40, 0, "an event has the impossible time 1099511627776"},
        {-24, 2, 777, -24, "an event has the impossible type 777"},
        {-14, 4, 3, -24, "a block has the impossible length 3"},
        {-2, 2, 5000, -24, "a block is of capability 5000"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const int offset = (int)three_blocks();
        log_patch((size_t)offset + (size_t)cases[i].at, cases[i].size, cases[i].value);
        log_save(0);
        const char *text = read_log();
        assert_contains(text,
                        text_of("problem at %d: %s", offset + cases[i].named_at, cases[i].message));
        assert_contains(text, "20 0 loss_begin\n60 0 loss_end count=0\n60 0 task_run task=1\n");
        assert_contains(text, "\n4 events\n");
    }
}

static void a_block_too_long_for_the_file_ends_at_the_next(void **state)
{
    (void)state;
    const size_t offset = three_blocks();
    log_patch(offset - 14, 4, 1 << 30);
    log_save(0);
    assert_contains(read_log(), "a block has the impossible length 1073741824");
    assert_contains(read_log(), "\n7 events\n");
}

static void a_damaged_header_is_refused(void **state)
{
    (void)state;
    three_blocks();
    log_patch(16, 4, 5);
    log_save(0);
    assert_contains(read_log(), "error: log: the eventlog's header is damaged");
    assert_contains(read_log(), "offset 8");
}

static void a_log_cut_at_any_byte_keeps_its_whole_events(void **state)
{
    (void)state;
    /* How far from the end of the file each of the seven events ends. */
    static const size_t ends[] = {2, 22, 60, 80, 94, 135, 155};
    three_blocks();
    log_save(0);
    size_t size = 0;
    read_file("log", &size);
    for (size_t cut = 1; cut <= size - 4; cut++) {
        log_save(cut);
        int whole = 0;
        for (size_t i = 0; i < G_N_ELEMENTS(ends); i++)
            whole += ends[i] >= cut;
        const char *text = read_log();
        assert_contains(text, text_of("\n%d events\n", whole));
        assert_contains(text, whole > 0 ? ": the eventlog is cut off" : "has no events");
        assert_lacks(text, "process_end");
        assert_lacks(text, "impossible");
    }
}

static void a_cut_log_does_not_say_what_a_capability_did_next(void **state)
{
    (void)state;
    log_begin();
    log_block(0);
    log_event(1, 10, "4", 1);
    log_block(1);
    run_thread(2, 20, 900, 5);
    log_end();
    log_save(2);
    assert_contains(read_log(), "10 0 task_run task=1\n10 0 loss_begin\n900 0 loss_end");
}

static void a_cut_log_has_as_many_capabilities_as_collected_together(void **state)
{
    (void)state;
    log_begin();
    log_block(1);
    log_event(9, 10, "");
    gc_stats(30, 0, 3);
    log_event(10, 20, "");
    log_end();
    log_save(2);
    const char *text = read_log();
    assert_contains(text, "process_begin cpus=3 ");
    assert_contains(text, "0 0 loss_begin\n30 0 loss_end");
    assert_contains(text, "0 2 loss_begin\n30 2 loss_end");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(a_long_silence_is_idling_and_a_short_one_is_not),
        SCENARIO(an_unknown_stop_status_is_kept_as_its_number),
        SCENARIO(the_statuses_of_ghc_7_8_2_are_one_higher),
        SCENARIO(the_capability_that_writes_statistics_leads),
        SCENARIO(without_statistics_the_capability_that_asked_leads),
        SCENARIO(events_go_by_their_declared_sizes),
        SCENARIO(unknown_types_are_counted_and_skipped),
        SCENARIO(the_end_marker_may_lie_inside_the_last_block),
        SCENARIO(a_stop_ends_its_own_threads_span_or_else_the_latest),
        SCENARIO(a_span_may_hold_more_spans_than_memory_does),
        SCENARIO(labels_past_the_limit_are_left_out_and_noted),
        SCENARIO(a_long_run_of_sparks_keeps_its_place_among_other_events),
        SCENARIO(a_zero_byte_does_not_end_a_message),
        SCENARIO(marking_within_a_sync_is_not_concurrent),
        SCENARIO(main_is_found_where_threads_do_not_share_the_process_id),
        SCENARIO(a_worker_that_enters_first_is_not_main),
        SCENARIO(damage_is_named_with_its_offset_and_costs_one_block),
        SCENARIO(a_block_too_long_for_the_file_ends_at_the_next),
        SCENARIO(a_damaged_header_is_refused),
        SCENARIO(a_log_cut_at_any_byte_keeps_its_whole_events),
        SCENARIO(a_cut_log_does_not_say_what_a_capability_did_next),
        SCENARIO(a_cut_log_has_as_many_capabilities_as_collected_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
