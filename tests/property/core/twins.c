/* Each fast structure against a slow and obvious one. */
#include <stdlib.h>

#include "base/histogram.h"
#include "format/crc32c.h"
#include "model/model.h"
#include "writing.h"

static uint32_t crc_bit_by_bit(const uint8_t *bytes, size_t size)
{
    uint32_t crc = UINT32_MAX;
    for (size_t bit = 0; bit < 8 * size; bit++)
        crc = crc >> 1 ^ (((crc ^ (uint32_t)bytes[bit / 8] >> bit % 8) & 1) != 0 ? 0x82f63b78 : 0);
    return ~crc;
}

static void checksums_agree_at_any_length_and_alignment(void **state)
{
    (void)state;
    /* The check value of CRC-32C, which RFC 3720 defines. */
    assert_int_equal(crc_bit_by_bit((const uint8_t *)"123456789", 9), 0xe3069283);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint8_t bytes[300];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)g_rand_int(random);
    for (size_t size = 0; size + 8 < sizeof bytes; size++) {
        const uint8_t *start = bytes + below(random, 8);
        assert_int_equal(ember_crc32c(start, size), crc_bit_by_bit(start, size));
        assert_int_equal(ember_crc32c_plain(start, size), crc_bit_by_bit(start, size));
    }
}

static int by_value(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static void percentiles_are_within_their_bound_of_a_sort(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (uint32_t round = 0; round < 200; round++) {
        int64_t values[500];
        const uint32_t count = 1 + below(random, G_N_ELEMENTS(values));
        struct histogram halves[2] = {0};
        for (uint32_t i = 0; i < count; i++) {
            values[i] = (int64_t)(g_rand_int(random) >> below(random, 32)) << round % 32;
            histogram_add(&halves[below(random, 2)], values[i]);
        }
        histogram_merge(&halves[0], &halves[1]);
        qsort(values, count, sizeof values[0], by_value);
        for (uint32_t percent = 1; percent <= 100; percent++) {
            uint32_t rank = 1;
            while (rank * 100 < percent * count)
                rank++;
            assert_near(histogram_percentile(&halves[0], percent), values[rank - 1],
                        (double)values[rank - 1] / 128);
        }
        histogram_finish(&halves[0]);
        histogram_finish(&halves[1]);
    }
}

struct merging {
    int64_t clamped_ns[WRITING_THREADS], last_ns;
    uint64_t next[WRITING_THREADS], count;
    uint32_t last_thread;
};

static bool check_order(void *user, const struct walk_run *run, GError **error)
{
    (void)error;
    struct merging *merging = user;
    for (uint32_t i = run->first; i < run->end; i++, merging->count++) {
        const ember_event *event = &run->batch->events[i];
        int64_t *time_ns = &merging->clamped_ns[run->thread];
        *time_ns = MAX(*time_ns, event->time_ns);
        assert_int_equal(event->field[EMBER_F_AWAIT_KEY].u, merging->next[run->thread]++);
        assert_true(*time_ns > merging->last_ns ||
                    (*time_ns == merging->last_ns && run->thread >= merging->last_thread));
        merging->last_ns = *time_ns;
        merging->last_thread = run->thread;
    }
    return true;
}

/* Long enough for the walk to start its decoding threads. Times tie often, and some step back. */
static void a_merge_is_sorted_and_keeps_each_threads_order(void **state)
{
    (void)state;
    enum { EVENTS = 150000 };
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    struct writing *writing = writing_begin("t.ember", random, 300);
    uint64_t counts[WRITING_THREADS] = {0};
    for (uint32_t i = 0; i < EVENTS; i++) {
        const uint32_t thread = below(random, WRITING_THREADS);
        writing_add(writing, thread, i / 16 + below(random, 3), EMBER_EV_AWAIT, counts[thread]++,
                    0);
    }
    writing_end(writing);

    ember_error error;
    ember_trace *trace = ember_trace_open("t.ember", &error);
    g_autoptr(GArray) chunks = walk_select(trace, UINT64_MAX, 0, INT64_MAX);
    struct merging merging = {0};
    assert_true(walk(trace, chunks, WALK_BY_TIME, check_order, &merging, NULL, NULL));
    assert_int_equal(merging.count, EVENTS);
    ember_trace_close(trace);
}

static void add_slice(void *totals_ns, const struct thread_state *thread, int64_t from_ns,
                      int64_t to_ns, enum state state)
{
    ((int64_t(*)[STATE_COUNT])totals_ns)[thread->index][state] += to_ns - from_ns;
}

static void write_jumble(GRand *random)
{
    static const uint32_t types[] = {
        EMBER_EV_TASK_SPAWN, EMBER_EV_TASK_SPAWN, EMBER_EV_TASK_RUN,  EMBER_EV_TASK_DONE,
        EMBER_EV_TASK_DONE,  EMBER_EV_TASK_JOIN,  EMBER_EV_POST,      EMBER_EV_WAIT_BEGIN,
        EMBER_EV_WAIT_END,   EMBER_EV_GC_BEGIN,   EMBER_EV_GC_END,    EMBER_EV_GC_END,
        EMBER_EV_CPU_SHARE,  EMBER_EV_CPU_LEAVE,  EMBER_EV_CPU_ENTER, EMBER_EV_CPU_ENTER,
    };
    struct writing *writing = writing_begin("t.ember", random, 100);
    for (uint32_t i = 0; i < 600; i++) {
        const uint32_t type = types[below(random, G_N_ELEMENTS(types))];
        const uint32_t scale = type == EMBER_EV_CPU_SHARE ? 123457 : 1;
        writing_add(writing, below(random, 3), 100 * i + below(random, 400), type,
                    (uint64_t)below(random, 4) * scale, (uint64_t)below(random, 3) * scale);
    }
    writing_end(writing);
}

/* With no observer of slices, the model passes over events that change no state. A share's fraction
 * of a nanosecond can then fall into another slice. */
static void the_fold_is_the_same_whether_or_not_it_is_watched(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    for (uint32_t round = 0; round < 100; round++) {
        write_jumble(random);
        ember_error error;
        ember_trace *trace = ember_trace_open("t.ember", &error);
        struct trace_metadata *metadata = metadata_create(trace, NULL, NULL);
        int64_t slices_ns[3][STATE_COUNT] = {0};
        struct model_options options = {
            .range = range_of(trace, below(random, 9000), 50000 + below(random, 20000)),
            .observers =
                &(struct observer){.user = slices_ns, .slice = add_slice, .drawn = round % 2},
        };
        struct model *fast = model_create(metadata, &options, NULL);
        options.observer_count = 1;
        struct model *watched = model_create(metadata, &options, NULL);
        for (uint32_t thread = 0; thread < 3; thread++)
            for (uint32_t i = 0; i < STATE_COUNT; i++)
                assert_near(fast->threads[thread].state_ns[i], slices_ns[thread][i], 1);
        assert_int_equal(fast->events, watched->events);
        assert_memory_equal(&fast->sparks, &watched->sparks, sizeof fast->sparks);
        for (uint32_t i = 0; i < fast->site_count; i++)
            assert_near(fast->sites[i].tasks.total, watched->sites[i].tasks.total, 5);
        model_destroy(fast);
        model_destroy(watched);
        metadata_destroy(metadata);
        ember_trace_close(trace);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(checksums_agree_at_any_length_and_alignment),
        SCENARIO(percentiles_are_within_their_bound_of_a_sort),
        SCENARIO(a_merge_is_sorted_and_keeps_each_threads_order),
        SCENARIO(the_fold_is_the_same_whether_or_not_it_is_watched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
