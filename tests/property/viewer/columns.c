/* Each column that the viewport fills equals a slow count between the column's edges, at any zoom.
 */
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "import/builder.h"
#include "support.h"
#include "timeline/cache.h"
#include "timeline/overview.h"
#include "timeline/viewport.h"

enum { SEEDS = 12, VIEWS = 30, MOST_THREADS = 60, SLEEPERS = 2, MOST_DEPTH = 5, START_NS = 1000 };

struct slice {
    int64_t from_ns, to_ns;
    uint32_t channel;
};

struct schedule {
    GRand *random;
    struct builder *builder;
    GArray *slices[MOST_THREADS]; /* what each thread was really in, world stops aside */
    GArray *stops;                /* of slice */
    uint32_t thread_count;
    int64_t end_ns;
    uint64_t tasks;
};

struct actor {
    struct schedule *schedule;
    struct builder_thread *thread;
    GArray *slices;
    int64_t now_ns, pace_ns;
    int32_t events_left;
};

static int32_t pick(const struct schedule *schedule, int32_t limit)
{
    return g_rand_int_range(schedule->random, 0, limit);
}

static void say(struct actor *actor, uint32_t type, uint64_t first, uint64_t second)
{
    const ember_value field[EMBER_MAX_FIELDS] = {{.u = first}, {.u = second}};

    builder_add(actor->thread, &(ember_event){actor->now_ns, field, type});
    actor->events_left--;
}

/* Bursts and lulls, with ties, so that leaves of every width occur side by side. */
static void spend(struct actor *actor, uint32_t channel)
{
    if (pick(actor->schedule, 3000) == 0)
        actor->pace_ns = INT64_C(1) << (1 + pick(actor->schedule, 12));

    const int64_t ns = pick(actor->schedule, (int32_t)actor->pace_ns) *
                       (pick(actor->schedule, 2000) == 0 ? 5000 : 1);
    const struct slice slice = {actor->now_ns, actor->now_ns + ns, channel};

    g_array_append_val(actor->slices, slice);
    actor->now_ns += ns;
}

static void collect(struct actor *actor, uint64_t scope)
{
    const int64_t from_ns = actor->now_ns;

    say(actor, EMBER_EV_GC_BEGIN, 0, scope);
    spend(actor, STATE_GC);
    if (scope == EMBER_SCOPE_WORLD) {
        const struct slice stop = {from_ns, actor->now_ns, STATE_GC};

        g_array_append_val(actor->schedule->stops, stop);
    } else {
        say(actor, EMBER_EV_GC_PHASE, EMBER_GC_PHASE_WAITING, 0);
        spend(actor, CHANNEL_GC_WAITING);
    }
    say(actor, EMBER_EV_GC_END, 0, 0);
}

static void act(struct actor *actor, uint32_t channel, uint32_t depth)
{
    struct schedule *schedule = actor->schedule;

    do {
        spend(actor, channel);

        const int32_t choice = depth < MOST_DEPTH ? pick(schedule, 100) : 99;

        if (choice < 45) {
            const uint64_t task = ++schedule->tasks;

            say(actor, EMBER_EV_TASK_SPAWN, task, 0);
            say(actor, EMBER_EV_TASK_RUN, task, 0);
            act(actor, STATE_RUNNING, depth + 1);
            say(actor, EMBER_EV_TASK_DONE, task, 0);
        } else if (choice < 65) {
            say(actor, EMBER_EV_WAIT_BEGIN, EMBER_REASON_JOIN, 0);
            act(actor, CHANNEL_BARRIER, depth + 1);
            say(actor, EMBER_EV_WAIT_END, 0, 0);
        } else if (choice < 80 && depth == 0) {
            say(actor, EMBER_EV_IDLE_BEGIN, 0, 0);
            spend(actor, STATE_IDLE);
            say(actor, EMBER_EV_IDLE_END, 0, 0);
        } else if (choice < 83) {
            collect(actor, actor->slices == schedule->slices[0] && choice == 82
                               ? EMBER_SCOPE_WORLD
                               : EMBER_SCOPE_THREAD);
        } else if (choice < 86) {
            say(actor, EMBER_EV_CPU_LEAVE, 1, 0);
            spend(actor, STATE_PREEMPTED);
            say(actor, EMBER_EV_CPU_ENTER, 0, 0);
        } else if (choice < 87) {
            say(actor, EMBER_EV_STALL_BEGIN, 0, 0);
            spend(actor, STATE_TRACING);
            say(actor, EMBER_EV_STALL_END, 0, 0);
        }
    } while (depth == 0 ? actor->events_left > 0 : pick(schedule, 2) == 0);
}

static void add_thread(struct schedule *schedule, uint32_t number, int32_t events)
{
    struct actor actor = {
        .schedule = schedule,
        .thread = builder_thread(schedule->builder, 1, number + 1),
        .slices = g_array_new(FALSE, FALSE, sizeof(struct slice)),
        .now_ns = START_NS + (int64_t)((double)(schedule->end_ns - START_NS) * 0.9 *
                                       g_rand_double(schedule->random)),
        .pace_ns = 200,
        .events_left = events,
    };
    const bool worker = pick(schedule, 2) == 0;

    schedule->slices[number] = actor.slices;
    say(&actor, worker ? EMBER_EV_WORKER_BEGIN : EMBER_EV_THREAD_BEGIN, 0, 0);
    act(&actor, worker ? STATE_OVERHEAD : STATE_RUNNING, 0);
    say(&actor, EMBER_EV_THREAD_END, 0, 0);
    schedule->end_ns = MAX(schedule->end_ns, actor.now_ns);
}

/* Has a handful of events, so that it sits through many of the first thread's world stops. */
static void add_sleeper(struct schedule *schedule, uint32_t number)
{
    const GArray *busy = schedule->slices[0];
    const int64_t busy_ns = g_array_index(busy, struct slice, busy->len - 1).to_ns - START_NS;
    struct actor actor = {.thread = builder_thread(schedule->builder, 1, number + 1),
                          .now_ns = START_NS};
    static const struct {
        uint32_t type, channel;
        uint64_t first, second;
    } steps[] = {
        {EMBER_EV_THREAD_BEGIN, STATE_RUNNING, 0, 0},
        {EMBER_EV_WAIT_BEGIN, CHANNEL_LOCK, EMBER_REASON_LOCK, 0},
        {EMBER_EV_WAIT_END, STATE_RUNNING, 0, 0},
        {EMBER_EV_STALL_BEGIN, STATE_TRACING, 0, 0},
        {EMBER_EV_STALL_END, STATE_RUNNING, 0, 0},
        {EMBER_EV_CPU_SHARE, STATE_WAITING, 0, 1000000},
    };

    schedule->slices[number] = g_array_new(FALSE, FALSE, sizeof(struct slice));
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        const struct slice slice = {actor.now_ns,
                                    actor.now_ns + 1 + busy_ns * pick(schedule, 1000) / 3000,
                                    steps[i].channel};

        say(&actor, steps[i].type, steps[i].first, steps[i].second);
        g_array_append_val(schedule->slices[number], slice);
        actor.now_ns = slice.to_ns;
    }
    say(&actor, EMBER_EV_THREAD_END, 0, 0);
    schedule->end_ns = MAX(schedule->end_ns, actor.now_ns);
}

/* A few threads of several chunks, and with some seeds a crowd of short ones, which share rows. */
static ember_trace *make_trace(struct schedule *schedule, uint32_t seed)
{
    const int fd = open("trace.ember", O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    ember_error error;

    *schedule =
        (struct schedule){.random = g_rand_new_with_seed(seed),
                          .builder = builder_create(fd),
                          .stops = g_array_new(FALSE, FALSE, sizeof(struct slice)),
                          .thread_count = seed % 3 == 0 ? MOST_THREADS : SLEEPERS + 1 + seed % 4,
                          .end_ns = START_NS};
    for (uint32_t i = 0; i < schedule->thread_count - SLEEPERS; i++)
        add_thread(schedule, i, 1 + pick(schedule, i < 3 ? 60000 : 600));
    for (uint32_t i = schedule->thread_count - SLEEPERS; i < schedule->thread_count; i++)
        add_sleeper(schedule, i);
    assert_true(builder_finish(schedule->builder, NULL));
    builder_destroy(schedule->builder);
    close(fd);
    return ember_trace_open("trace.ember", &error);
}

static guint first_ending_after(const GArray *slices, int64_t time_ns)
{
    guint at = 0;

    for (guint step = 1U << 20; step > 0; step /= 2) {
        if (at + step <= slices->len &&
            g_array_index(slices, struct slice, at + step - 1).to_ns <= time_ns)
            at += step;
    }
    return at;
}

static int64_t stopped_ns(const struct schedule *schedule, int64_t from_ns, int64_t to_ns)
{
    int64_t ns = 0;

    for (guint i = first_ending_after(schedule->stops, from_ns); i < schedule->stops->len; i++) {
        const struct slice *stop = &g_array_index(schedule->stops, struct slice, i);

        if (stop->from_ns >= to_ns)
            break;
        ns += MIN(stop->to_ns, to_ns) - MAX(stop->from_ns, from_ns);
    }
    return ns;
}

static void count_slowly(const struct schedule *schedule, uint32_t thread,
                         const struct column *column, int64_t ns[CHANNEL_ABSENT])
{
    const GArray *slices = schedule->slices[thread];

    for (guint i = first_ending_after(slices, column->from_ns); i < slices->len; i++) {
        const struct slice *slice = &g_array_index(slices, struct slice, i);
        const int64_t from_ns = MAX(slice->from_ns, column->from_ns);
        const int64_t to_ns = MIN(slice->to_ns, column->to_ns);

        if (slice->from_ns >= column->to_ns)
            break;

        const bool yields = slice->channel != STATE_TRACING && slice->channel != CHANNEL_GC_WAITING;
        const int64_t stop_ns = yields ? stopped_ns(schedule, from_ns, to_ns) : 0;

        ns[slice->channel] += to_ns - from_ns - stop_ns;
        ns[STATE_GC] += stop_ns;
    }
}

struct window {
    int64_t origin_ns;
    double offset_ns, span_ns;
    uint32_t count;
};

static void check(const struct schedule *schedule, const struct window *window,
                  const struct columns *columns, const uint32_t *threads, uint32_t thread_count)
{
    const double width_ns = window->span_ns / window->count;

    assert_false(columns->rough);
    for (uint32_t i = 0; i < columns->count; i++) {
        const struct column *column = &columns->at[i];
        int64_t ns[CHANNEL_ABSENT] = {0};

        assert_near(column->from_ns - window->origin_ns, window->offset_ns + width_ns * i,
                    width_ns + 1);
        assert_true(i == 0 || column[-1].to_ns == column->from_ns);
        for (uint32_t j = 0; j < thread_count; j++)
            count_slowly(schedule, threads[j], column, ns);
        for (uint32_t channel = 0; channel < CHANNEL_ABSENT; channel++)
            assert_int_equal(column->ns[channel], ns[channel]);
    }
}

static void check_views(struct schedule *schedule, const struct trace_metadata *metadata,
                        const struct index *index)
{
    const double extent_ns = (double)(schedule->end_ns - START_NS);
    struct columns columns = {0};
    struct viewport viewport;

    assert_int_equal(index->part[PART_MEMBERS]->len, schedule->thread_count);
    viewport_init(&viewport, metadata, index, NULL, NULL);
    for (uint32_t view = 0; view < VIEWS; view++) {
        const double span_ns = extent_ns * pow(10 / extent_ns, view / (VIEWS - 1.0));
        const GArray *busy = schedule->slices[0];
        const struct slice *at = &g_array_index(busy, struct slice, pick(schedule, (int)busy->len));
        const struct window window = {START_NS,
                                      MAX(0, (double)(at->to_ns - START_NS) - span_ns / 2), span_ns,
                                      1 + (uint32_t)pick(schedule, 2000)};

        for (guint i = 0; i < index->part[PART_ROWS]->len; i++) {
            const struct index_row *row = index_at(index, PART_ROWS, struct index_row, i);

            columns_reset(&columns, START_NS, window.offset_ns, span_ns, window.count);
            viewport_row(&viewport, row, &columns);
            check(schedule, &window, &columns, index_at(index, PART_MEMBERS, uint32_t, row->first),
                  row->count);
        }
        columns_reset(&columns, START_NS, window.offset_ns, span_ns, window.count);
        if (overview_read(index->part[PART_OVERVIEW], START_NS, index->facts.overview_shift,
                          &columns))
            check(schedule, &window, &columns, index_at(index, PART_MEMBERS, uint32_t, 0),
                  schedule->thread_count);
    }
    viewport_finish(&viewport);
    columns_finish(&columns);
}

static void columns_equal_a_slow_count(void **state G_GNUC_UNUSED)
{
    for (uint32_t seed = 1; seed <= SEEDS; seed++) {
        struct schedule schedule;
        ember_trace *trace = make_trace(&schedule, seed);
        struct trace_metadata *metadata = metadata_create(trace, NULL, NULL);
        struct index *index = index_build(metadata, NULL, NULL, NULL, NULL);

        if (seed % 2 == 0) { /* and so does one that has been through a file */
            cache_save("cache", trace, index, CACHE_MAX_BYTES);
            index_destroy(index);
            index = cache_load("cache", trace);
        }
        assert_non_null(index);
        check_views(&schedule, metadata, index);
        index_destroy(index);
        metadata_destroy(metadata);
        ember_trace_close(trace);
        for (uint32_t i = 0; i < schedule.thread_count; i++)
            g_array_unref(schedule.slices[i]);
        g_array_unref(schedule.stops);
        g_rand_free(schedule.random);
    }
}

/* Each thread had a quarter of a CPU for 80 ms, so 16 of them keep 4 busy all along. */
static void sampled_shares_are_spread_evenly(void **state G_GNUC_UNUSED)
{
    enum { THREADS = 16, COLUMNS = 10, COLUMN_NS = 8000000 };
    const int fd = open("trace.ember", O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    struct builder *builder = builder_create(fd);
    for (uint32_t i = 0; i < THREADS; i++) {
        struct actor actor = {.thread = builder_thread(builder, 1, i + 1)};
        say(&actor, EMBER_EV_CPU_SHARE, 750000, 0);
        actor.now_ns = (int64_t)COLUMNS * COLUMN_NS;
        say(&actor, EMBER_EV_THREAD_END, 0, 0);
    }
    assert_true(builder_finish(builder, NULL));
    builder_destroy(builder);
    close(fd);

    ember_error error;
    ember_trace *trace = ember_trace_open("trace.ember", &error);
    struct trace_metadata *metadata = metadata_create(trace, NULL, NULL);
    struct index *index = index_build(metadata, NULL, NULL, NULL, NULL);
    struct columns columns = {0};
    columns_reset(&columns, 0, 0, (double)COLUMNS * COLUMN_NS, COLUMNS);
    assert_true(
        overview_read(index->part[PART_OVERVIEW], 0, index->facts.overview_shift, &columns));
    for (uint32_t i = 0; i < COLUMNS; i++) {
        const struct column *column = &columns.at[i];
        assert_near((double)column->ns[STATE_RUNNING] / (double)(column->to_ns - column->from_ns),
                    4, 0.2);
    }
    columns_finish(&columns);
    index_destroy(index);
    metadata_destroy(metadata);
    ember_trace_close(trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(columns_equal_a_slow_count),
        SCENARIO(sampled_shares_are_spread_evenly),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
