/* The drainer's quick ways through a ring, each against a slow and obvious one. */
#include <stdlib.h>
#include <string.h>

#include "record/drain/lookahead.h"
#include "support.h"

enum { COUNT = 60000, THREAD = 3, FIELDS = 8 };

/* Random events, as the program meant them and as they lie in a ring. A tick is a nanosecond. */
static struct run {
    ember_event events[COUNT];
    ember_value fields[COUNT][FIELDS];
    struct ember_heap heap;
    struct ember_ring *ring;
    struct ember_segment *segment;
    size_t segment_bytes;
    struct ember_timebase timebase;
    struct ember_slots slots;
    struct ember_track track;
    struct ember_output output;
    GByteArray *written;
} run;

static void open_segment(struct ember_segment *segment, size_t segment_bytes)
{
    run.segment = segment;
    run.segment_bytes = segment_bytes;
    segment->host_address = (uintptr_t)segment->words;
    run.ring->queues[EMBER_QUEUE_MAIN].published = segment->words;
}

static void put_slots(int64_t ticks, uint32_t type, const ember_value *field)
{
    struct ember_queue *const queue = &run.ring->queues[EMBER_QUEUE_MAIN];
    if (queue->published + 4 + EMBER_SEGMENT_RESERVED_WORDS >
        run.segment->words + ember_segment_words(run.segment_bytes)) {
        run.segment->next = ember_heap_allocate(&run.heap, EMBER_SEGMENT_BYTES);
        queue->opened++;
        open_segment(ember_heap_at(&run.heap, run.segment->next, EMBER_SEGMENT_BYTES),
                     EMBER_SEGMENT_BYTES);
    }
    const bool spawns = type == EMBER_EV_TASK_SPAWN;
    const bool is_long = !spawns && (field[1].u >= EMBER_LONG_ || field[2].u != 0);
    const uint64_t tag = spawns ? field[2].u : is_long ? EMBER_LONG_ + 1 : field[1].u;
    *queue->published++ = (uint64_t)ticks << EMBER_HEAD_BITS_ | tag << EMBER_TYPE_BITS_ |
                          (spawns ? EMBER_SHORT_SPAWN_ : type);
    *queue->published++ = spawns ? ember_spawn_word_(field[0].u, field[1].u) : field[0].u;
    if (is_long) {
        *queue->published++ = field[1].u;
        *queue->published++ = field[2].u;
    }
}

static uint32_t below(GRand *random, int32_t limit)
{
    return (uint32_t)g_rand_int_range(random, 0, limit);
}

/* With `is_orderly`, each end matches its begin, and nesting stays shallow. */
static void make_events(uint32_t seed, bool is_orderly)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    static const ember_event *open[COUNT];
    uint32_t depth = 0;
    uint64_t task = ember_first_task(THREAD, EMBER_QUEUE_MAIN);
    int64_t latest_ns = 1000;
    for (uint32_t i = 0; i < COUNT; i++) {
        ember_value *const field = run.fields[i];
        uint32_t type = EMBER_EV_TASK_JOIN;
        const uint32_t choice = is_orderly && depth > 40 ? 99 : below(random, 100);
        field[0].u = task - below(random, 2);
        if (choice < 20) {
            type = EMBER_EV_TASK_SPAWN;
            field[0].u = ++task;
            field[1].u = below(random, 3) + 32768 * below(random, 3);
            field[2].u = below(random, 9) == 0;
        } else if (choice < 35) {
            type = choice < 33 ? type : EMBER_EV_THREAD_USAGE; /* a type above 63 */
            field[1].u = below(random, 40);
        } else if (choice < 60) {
            type = choice < 50 ? EMBER_EV_TASK_RUN : EMBER_EV_TASK_CLAIM;
        } else if (choice < 64) {
            type = EMBER_EV_WAIT_BEGIN;
            field[0].u = (uint64_t[]){EMBER_LOCK, EMBER_YIELD, EMBER_BARRIER}[below(random, 3)];
            field[2].u = below(random, 2);
        } else if (!is_orderly && choice < 70) {
            type = choice < 68 ? EMBER_EV_TASK_DONE : EMBER_EV_WAIT_END;
        } else if (depth > 0 && (is_orderly || i > COUNT / 2 || choice < 85)) {
            depth--;
            type =
                open[depth]->type == EMBER_EV_WAIT_BEGIN ? EMBER_EV_WAIT_END : EMBER_EV_TASK_DONE;
            field[0] = open[depth]->field[0];
        }
        if (type == EMBER_EV_TASK_RUN || type == EMBER_EV_TASK_CLAIM || type == EMBER_EV_WAIT_BEGIN)
            open[depth++] = &run.events[i];

        /* Gaps of every size, and now and then a step back. */
        const int64_t ticks =
            latest_ns + below(random, 2 << below(random, 16)) - (is_orderly ? 0 : 1);
        latest_ns = MAX(latest_ns, ticks);
        run.events[i] = (ember_event){latest_ns, field, type};
        put_slots(ticks, type, field);
    }
}

static ember_site_info describe_site(void *user, uint32_t number)
{
    (void)user;
    return (ember_site_info){"name", "file.c", number};
}

static int keep(void *user, const uint8_t *bytes, size_t size_bytes)
{
    g_byte_array_append(user, bytes, (guint)size_bytes);
    return 0;
}

static void start(uint32_t seed, bool is_orderly)
{
    memset(&run, 0, sizeof run);
    run.heap = (struct ember_heap){.first_extent_bytes = EMBER_PAGE_BYTES, .limit_bytes = 1 << 30};
    run.ring = ember_heap_at(&run.heap, ember_heap_allocate(&run.heap, EMBER_RING_BYTES),
                             EMBER_RING_BYTES);
    run.ring->thread = THREAD;
    open_segment(ember_first_segment(run.ring, EMBER_QUEUE_MAIN), EMBER_FIRST_MAIN_SEGMENT_BYTES);
    make_events(seed, is_orderly);

    ember_timebase_init(&run.timebase, EMBER_CLOCK_COUNTER, (struct ember_clock_pair){0, 0});
    for (int64_t ns = 1 << 10; ns < EMBER_SECOND; ns *= 2)
        ember_timebase_advance(&run.timebase, (struct ember_clock_pair){(uint64_t)ns, ns});
    ember_slots_init(&run.slots, &run.heap, run.ring, EMBER_QUEUE_MAIN);
    ember_slots_refresh(&run.slots);
    ember_thread_cursor_init(&run.track.cursor, THREAD);
    run.written = g_byte_array_new();
    run.output =
        (struct ember_output){.stream.site = describe_site, .write = keep, .user = run.written};
    run.output.encoder = ember_encoder_create();
}

static void finish(void)
{
    assert_false(run.slots.is_damaged);
    ember_encoder_destroy(run.output.encoder);
    g_byte_array_unref(run.written);
    ember_heap_finish(&run.heap, false);
}

/* Returns the time of the first event that is left. */
static int64_t read_until(int64_t until_ns)
{
    for (;;) {
        const int64_t next_ns =
            ember_slots_read(&run.slots, &run.timebase, until_ns, &run.output, &run.track);
        if (!run.output.is_full)
            return next_ns;
        ember_output_end_chunk(&run.output);
    }
}

static void a_ring_gives_the_same_bytes_as_its_events(void **state)
{
    (void)state;
    for (uint32_t seed = 1; seed <= 6; seed++) {
        start(seed, seed % 2 == 0);
        for (uint32_t i = 0; i < COUNT - 1; i += 997) {
            if (run.events[i + 1].time_ns > run.events[i].time_ns)
                assert_int_equal(read_until(run.events[i].time_ns), run.events[i + 1].time_ns);
        }
        assert_int_equal(read_until(INT64_MAX - 1), INT64_MAX);
        ember_output_end_chunk(&run.output);

        g_autoptr(GByteArray) expected = g_byte_array_new();
        struct ember_encoder *const encoder = ember_encoder_create();
        struct ember_stream stream = {.site = describe_site};
        ember_thread_cursor_init(&run.track.cursor, THREAD);
        for (uint32_t done = 0, taken = 0; done < COUNT; done += taken) {
            const struct ember_block block = ember_encode_chunk(
                encoder, &stream, &run.track.cursor, run.events + done, COUNT - done, &taken);
            keep(expected, block.bytes, block.size_bytes);
        }
        assert_int_equal(run.written->len, expected->len);
        assert_true(memcmp(run.written->data, expected->data, expected->len) == 0);
        ember_encoder_destroy(encoder);
        finish();
    }
}

static void both_steps_leave_the_same_events_open(void **state)
{
    (void)state;
    static struct ember_context quick, slow;
    start(1, false);
    for (const ember_event *event = run.events; event < run.events + COUNT; event++) {
        ember_context_follow(&quick, event, 1);
        ember_context_step_slowly(&slow, event);
        const uint32_t depth = slow.depth[EMBER_NESTING_STATE];
        assert_int_equal(quick.depth[EMBER_NESTING_STATE], depth);
        if (depth > 0)
            assert_int_equal(quick.open[EMBER_NESTING_STATE][depth - 1].time_ns,
                             slow.open[EMBER_NESTING_STATE][depth - 1].time_ns);
    }
    assert_true(slow.is_partial && quick.is_partial);
    finish();
}

static int64_t waiting_by_hand(int64_t from_ns, int64_t to_ns)
{
    bool waits[64] = {false};
    uint32_t depth = 0;
    int64_t total_ns = 0;
    for (const ember_event *event = run.events; event < run.events + COUNT - 1; event++) {
        if (event->type == EMBER_EV_TASK_DONE || event->type == EMBER_EV_WAIT_END)
            depth--;
        else if (event->type != EMBER_EV_TASK_SPAWN && event->type != EMBER_EV_TASK_JOIN &&
                 event->type != EMBER_EV_THREAD_USAGE)
            waits[++depth] = event->type == EMBER_EV_WAIT_BEGIN;
        if (waits[depth])
            total_ns += MAX(MIN(event[1].time_ns, to_ns) - MAX(event->time_ns, from_ns), 0);
    }
    return total_ns;
}

/* The writing lags behind the look-ahead, and sometimes overtakes it while it is not asked. */
static void the_lookahead_adds_up_the_waits(void **state)
{
    (void)state;
    start(2, true);
    struct ember_lookahead lookahead = {0};
    int64_t all_ns = 0;
    for (uint32_t i = 0; i + 700 < COUNT; i += 700) {
        const int64_t from_ns = run.events[i].time_ns + 1, to_ns = run.events[i + 700].time_ns + 1;
        if (i % 2100 == 0)
            read_until(from_ns);
        if (i % 4200 >= 2800)
            continue;
        const struct ember_waiting waiting = ember_lookahead_waiting(
            &lookahead, &run.slots, &run.track.cursor.context, &run.timebase, from_ns, to_ns);
        const int64_t expected_ns = waiting_by_hand(from_ns, to_ns);
        assert_int_equal(waiting.blocking_ns + waiting.yielding_ns + waiting.other_ns, expected_ns);
        all_ns += expected_ns;
    }
    assert_true(all_ns > 0);
    finish();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ring_gives_the_same_bytes_as_its_events),
        cmocka_unit_test(both_steps_leave_the_same_events_open),
        cmocka_unit_test(the_lookahead_adds_up_the_waits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
