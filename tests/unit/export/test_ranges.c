/* Random schedules, cut at random: a cut and a timeline must tell what the model tells of the
 * same range. */
#include <stdio.h>

#include "export/timeline/timeline.h"
#include "import/import.h"
#include "support.h"

enum { THREADS = 3, SITES = 4, MAX_DEPTH = 400 };

struct worker {
    char open[MAX_DEPTH]; /* 't' for a task, 'w' a wait, 'i' idling, 'g' a collection */
    uint32_t task[MAX_DEPTH];
    uint32_t depth, spans;
    bool ended;
};

struct schedule {
    GRand *random;
    GString *text;
    GArray *sparks, *suspended;
    struct worker workers[THREADS];
    int64_t now_ns;
    uint32_t last_task, max_depth;
    bool suspends;
};

static uint32_t below(const struct schedule *schedule, uint32_t limit)
{
    return (uint32_t)g_rand_int_range(schedule->random, 0, (gint32)limit);
}

G_GNUC_PRINTF(3, 4)
static void say(struct schedule *schedule, uint32_t thread, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_string_append_printf(schedule->text, "%" G_GINT64_FORMAT " %u ", schedule->now_ns,
                           thread + 1);
    g_string_append_vprintf(schedule->text, format, arguments);
    g_string_append_c(schedule->text, '\n');
    va_end(arguments);
}

static uint32_t take_any(const struct schedule *schedule, GArray *tasks)
{
    const uint32_t index = below(schedule, tasks->len);
    const uint32_t task = g_array_index(tasks, uint32_t, index);
    g_array_remove_index_fast(tasks, index);
    return task;
}

static void open_one(struct schedule *schedule, uint32_t thread)
{
    struct worker *worker = &schedule->workers[thread];
    const uint32_t choice = below(schedule, 10);
    GArray *pool = choice == 0 ? schedule->suspended : schedule->sparks;
    char kind = 'w';
    if (choice < 7 && pool->len > 0) {
        kind = 't';
        worker->task[worker->depth] = take_any(schedule, pool);
        say(schedule, thread, "task_%s task=%u", choice == 1 ? "claim" : "run",
            worker->task[worker->depth]);
    } else if (worker->depth == 0) {
        kind = 'i';
        say(schedule, thread, "idle_begin");
    } else if (choice == 9) {
        kind = 'g';
        say(schedule, thread, "gc_begin generation=0 scope=%s", thread == 0 ? "world" : "thread");
    } else {
        say(schedule, thread, "wait_begin reason=join");
    }
    worker->open[worker->depth++] = kind;
}

static void close_one(struct schedule *schedule, uint32_t thread)
{
    struct worker *worker = &schedule->workers[thread];
    const char kind = worker->open[--worker->depth];
    const uint32_t task = worker->task[worker->depth];
    if (kind != 't') {
        say(schedule, thread, "%s_end", kind == 'w' ? "wait" : kind == 'i' ? "idle" : "gc");
    } else if (schedule->suspends && below(schedule, 3) == 0) {
        say(schedule, thread, "task_suspend task=%u reason=yield", task);
        g_array_append_val(schedule->suspended, task);
        schedule->now_ns++;
    } else {
        say(schedule, thread, "task_done task=%u", task);
    }
}

static void step(struct schedule *schedule, uint32_t thread)
{
    struct worker *worker = &schedule->workers[thread];
    const bool collecting = worker->depth > 0 && worker->open[worker->depth - 1] == 'g';
    const uint32_t choice = below(schedule, 20);
    if (collecting || worker->depth == schedule->max_depth || (choice < 5 && worker->depth > 0)) {
        close_one(schedule, thread);
    } else if (choice < 11) {
        open_one(schedule, thread);
    } else if (choice < 16) {
        say(schedule, thread, "task_spawn task=%u name=\"task %u\"", ++schedule->last_task,
            below(schedule, SITES));
        g_array_append_val(schedule->sparks, schedule->last_task);
    } else if (choice == 16 && schedule->sparks->len > 0) {
        say(schedule, thread, "task_discard task=%u fate=gcd",
            take_any(schedule, schedule->sparks));
    } else if (choice < 19 && worker->spans > 0) {
        worker->spans--;
        say(schedule, thread, "span_end");
    } else {
        worker->spans++;
        say(schedule, thread, "span_begin name=\"span %u\"", below(schedule, SITES));
    }
}

static ember_trace *random_trace(GRand *random, uint32_t steps)
{
    g_autoptr(GString) text = g_string_new("0 1 process_begin cpus=3 command=\"random\"\n");
    g_autoptr(GArray) sparks = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) suspended = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct schedule schedule = {
        .random = random, .text = text, .sparks = sparks, .suspended = suspended};
    schedule.suspends = g_rand_boolean(random);
    schedule.max_depth = g_rand_boolean(random) ? 5 : MAX_DEPTH;
    for (uint32_t thread = 1; thread < THREADS; thread++)
        say(&schedule, thread, "worker_begin");
    for (uint32_t i = 0; i < steps; i++) {
        const uint32_t thread = below(&schedule, THREADS);
        struct worker *worker = &schedule.workers[thread];
        schedule.now_ns += below(&schedule, 3);
        if (worker->ended)
            continue;
        step(&schedule, thread);
        worker->ended = thread == 2 && worker->depth + worker->spans == 0 && i > steps / 2;
        if (worker->ended)
            say(&schedule, thread, "thread_end");
    }
    schedule.now_ns++;
    say(&schedule, 0, "process_end status=0 continues=true");
    return trace_from_text(text->str);
}

static struct model *model_of(const struct trace_metadata *metadata, struct range range)
{
    struct model *model = model_create(metadata, &(struct model_options){.range = range}, NULL);
    assert_non_null(model);
    return model;
}

static int by_text(gconstpointer a, gconstpointer b)
{
    return g_strcmp0(*(char *const *)a, *(char *const *)b);
}

static const char *figures_of(const struct model *model)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    for (uint32_t i = 0; i < model->thread_count; i++) {
        const struct model_thread *thread = &model->threads[i];
        for (enum state state = 0; state < STATE_COUNT; state++)
            if (thread->state_ns[state] > 0)
                g_ptr_array_add(lines, (char *)text_of("%u %s %" G_GINT64_FORMAT, thread->info->id,
                                                       state_name(state), thread->state_ns[state]));
        if (thread->steals > 0)
            g_ptr_array_add(lines, (char *)text_of("%u steals %" G_GUINT64_FORMAT, thread->info->id,
                                                   thread->steals));
    }
    for (uint32_t i = 0; i < model->site_count; i++) {
        const struct model_site *site = &model->sites[i];
        const struct histogram *times = site->tasks.count > 0 ? &site->tasks : &site->spans;
        if (times->count > 0)
            g_ptr_array_add(lines,
                            (char *)text_of("%s %" G_GUINT64_FORMAT " %.0f",
                                            ember_trace_site(model->metadata->trace, i)->name,
                                            times->count, times->total));
    }
    for (enum fate fate = 0; fate < FATE_COUNT; fate++)
        g_ptr_array_add(lines, (char *)text_of("%s %" G_GUINT64_FORMAT, fate_name(fate),
                                               model->sparks.fates[fate]));
    g_ptr_array_sort(lines, by_text);
    g_ptr_array_add(lines, NULL);
    g_autofree char *all = g_strjoinv("\n", (char **)lines->pdata);
    return text_of("%s", all);
}

static void check_cut(const struct export_job *job, const struct model *expected)
{
    FILE *stream = fopen("cut.ember", "we");
    assert_true(export_ember(job, stream, NULL));
    fclose(stream);
    g_autoptr(ember_trace) trace = import_open((const char *[]){"cut.ember", NULL}, NULL, NULL);
    struct trace_metadata *metadata = metadata_create(trace, NULL, NULL);
    struct model *model = model_of(metadata, range_whole(trace));

    assert_int_equal(model->range.from_ns, job->range.from_ns);
    assert_int_equal(model->range.to_ns, job->range.to_ns);
    assert_string_equal(figures_of(model), figures_of(expected));
    for (enum oddity oddity = 0; oddity < ODDITY_COUNT; oddity++)
        assert_int_equal(model->oddities[oddity].count, 0);
    assert_true(metadata_is_complete(metadata));
    model_destroy(model);
    metadata_destroy(metadata);
}

struct tally {
    struct range range;
    uint32_t depth[THREADS][TRACK_COUNT];
    int64_t now_ns[THREADS][TRACK_COUNT];
    int64_t state_ns[THREADS][STATE_COUNT];
    double span_ns;
    uint64_t spans, first_runs, flows;
};

static void advance(struct tally *tally, const struct item *item, int64_t time_ns)
{
    assert_in_range(time_ns, MAX(tally->now_ns[item->thread][item->track], tally->range.from_ns),
                    tally->range.to_ns);
    tally->now_ns[item->thread][item->track] = time_ns;
}

static void on_open(void *user, const struct item *item)
{
    struct tally *tally = user;
    advance(tally, item, item->from_ns);
    assert_int_equal(item->depth, tally->depth[item->thread][item->track]++);
    if (item->kind == ITEM_RUN)
        assert_contains(item->name, "task ");
    tally->first_runs += item->first_run;
}

static void on_item(void *user, const struct item *item)
{
    struct tally *tally = user;
    advance(tally, item, item->to_ns);
    if (item->kind < ITEM_STRETCH)
        assert_int_equal(item->depth, --tally->depth[item->thread][item->track]);
    if (item->kind == ITEM_STATE)
        tally->state_ns[item->thread][item->value.u] += item->to_ns - item->from_ns;
    tally->spans += item->kind == ITEM_SPAN;
    tally->span_ns += item->kind == ITEM_SPAN ? (double)(item->to_ns - item->from_ns) : 0;
}

static void on_task(void *user, const struct task *task)
{
    struct tally *tally = user;
    tally->flows += timeline_has_flow(&tally->range, task);
}

static void check_timeline(const struct export_job *job, const struct model *expected)
{
    struct tally tally = {.range = job->range};
    const struct timeline_sink sink = {
        .user = &tally, .nested = true, .open = on_open, .item = on_item, .task = on_task};
    assert_true(timeline_run(job, &sink, NULL));
    for (uint32_t i = 0; i < THREADS; i++) {
        assert_memory_equal(tally.state_ns[i], expected->threads[i].state_ns,
                            sizeof *tally.state_ns);
        assert_memory_equal(tally.depth[i], (uint32_t[TRACK_COUNT]){0}, sizeof *tally.depth);
    }
    for (uint32_t i = 0; i < expected->site_count; i++) {
        tally.spans -= expected->sites[i].spans.count;
        tally.span_ns -= expected->sites[i].spans.total;
    }
    assert_int_equal(tally.spans, 0);
    assert_near(tally.span_ns, 0, 0);
    assert_int_equal(tally.first_runs, tally.flows);
}

static void check_ranges(uint32_t seed, uint32_t steps, uint32_t ranges)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    ember_trace *trace = random_trace(random, steps);
    struct trace_metadata *metadata = metadata_create(trace, NULL, NULL);
    const gint32 end_ns = (gint32)ember_trace_describe(trace)->end_ns;
    for (uint32_t i = 0; i < ranges; i++) {
        const gint32 from_ns = i == 0 ? 0 : g_rand_int_range(random, 0, end_ns);
        const gint32 to_ns = i == 1 ? end_ns : g_rand_int_range(random, from_ns, end_ns) + 1;
        const struct export_job job = {.metadata = metadata,
                                       .range = range_of(trace, from_ns, to_ns)};
        struct model *model = model_of(metadata, job.range);
        check_cut(&job, model);
        check_timeline(&job, model);
        model_destroy(model);
    }
    metadata_destroy(metadata);
}

static void short_schedules(void **state)
{
    (void)state;
    for (uint32_t seed = 1; seed <= 100; seed++)
        check_ranges(seed, 200, 5);
}

static void schedules_of_many_chunks(void **state)
{
    (void)state;
    for (uint32_t seed = 1; seed <= 4; seed++)
        check_ranges(seed, 120000, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(short_schedules),
        SCENARIO(schedules_of_many_chunks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
