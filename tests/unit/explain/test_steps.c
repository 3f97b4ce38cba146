/* Each of explain's three steps, without the other two. */
#include "analysis/explain/attribute.h"
#include "support.h"

/* Keeps the latest step, with what the thread is doing by then. */
static void keep_steps(void *user, const void *steps, size_t size_bytes)
{
    struct step *last = user;
    for (const char *at = steps, *const end = at + size_bytes; at < end;) {
        const struct step *step = (const void *)at;
        last->boundary = step->boundary;
        last->doing = step->reclassified ? step->doing : last->doing;
        at += step_bytes(step);
    }
}

/* The last step of a trace with one thread. `line` gets the line of what it is then doing. */
static struct step classify(const char *lines, uint32_t *line)
{
    struct trace_metadata *metadata = metadata_create(trace_from_text(lines), NULL, NULL);
    struct model_options options = {.range = range_whole(metadata->trace)};
    struct model *model = model_create(metadata, &options, NULL);
    struct samples *samples = samples_create(metadata, NULL, NULL, NULL, NULL);
    struct classifier classifier;
    classifier_init(&classifier, model, samples, 0, KIN_NONE);

    struct step last = {0};
    struct workers *workers = workers_create();
    struct classifiers classifiers = {.by_thread = &classifier};
    stage_init(&classifiers.steps, workers, keep_steps, &last);
    const struct observer observer = classifiers_observer(&classifiers);
    options.observers = &observer;
    options.observer_count = 1;
    model_destroy(model_create(metadata, &options, NULL));
    stage_finish(&classifiers.steps);
    workers_destroy(workers);

    *line = ember_trace_site(metadata->trace, last.doing.site)->line;
    samples_destroy(samples);
    model_destroy(model);
    metadata_destroy(metadata);
    return last;
}

static void a_thread_is_classified_by_its_own_events(void **state)
{
    (void)state;
    const struct {
        const char *event;
        int demand, loss, strand, cut;
        uint32_t line;
    } cases[] = {
        {"task_spawn task=2 name=\"u\"", DEMAND_WORK, LOSS_NONE, STRAND_WORKING, CUT_IF_ALONE, 3},
        {"await key=1", DEMAND_WORK, LOSS_NONE, STRAND_WORKING, CUT_ALWAYS, 3},
        {"task_done task=1", DEMAND_OVERHEAD, LOSS_SCHEDULING, STRAND_NONE, CUT_ALWAYS, 0},
        {"wait_begin reason=lock file=\"a.c\" line=5", DEMAND_CONTENTION, LOSS_LOCK, STRAND_HELD_UP,
         CUT_NEVER, 5},
        {"wait_begin reason=sleep", DEMAND_IO, LOSS_SLEEP, STRAND_HELD_UP, CUT_NEVER, 3},
        {"wait_begin reason=join", DEMAND_AVAILABLE, LOSS_SCHEDULING, STRAND_NONE, CUT_NEVER, 0},
        {"cpu_leave", DEMAND_IO, LOSS_ASLEEP, STRAND_HELD_UP, CUT_NEVER, 3},
        {"cpu_leave preempted=true", DEMAND_PREEMPTED, LOSS_PREEMPTED, STRAND_WORKING, CUT_NEVER,
         0},
        {"loss_begin", DEMAND_UNKNOWN, LOSS_MISSING, STRAND_NONE, CUT_NEVER, 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        uint32_t line = 0;
        const struct step step =
            classify(text_of("0 1 worker_begin\n"
                             "0 1 task_spawn task=1 name=\"t\" file=\"a.c\" line=3\n"
                             "0 1 task_run task=1\n"
                             "9 1 %s\n",
                             cases[i].event),
                     &line);
        assert_int_equal(step.doing.demand, cases[i].demand);
        assert_int_equal(step.doing.loss, cases[i].loss);
        assert_int_equal(step.doing.strand, cases[i].strand);
        assert_int_equal(step.boundary.cut, cases[i].cut);
        assert_int_equal(line, cases[i].line);
    }
}

static double end_demand(struct division *division, struct demand *demand)
{
    return division_change(division, demand, DEMAND_NONE, 0).cores_ns;
}

/* On two cores, one thread works, two wait for a lock and one for I/O. */
static void free_cores_go_to_each_kind_in_turn(void **state)
{
    (void)state;
    struct idle_time idle = {0};
    struct division division = {.range = {0, 1000, 1000}, .cores = 2, .idle = &idle};
    const enum demand_kind kinds[] = {DEMAND_WORK, DEMAND_CONTENTION, DEMAND_CONTENTION, DEMAND_IO};
    struct demand demands[G_N_ELEMENTS(kinds)] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        division_change(&division, &demands[i], kinds[i], WHOLE_CORE);

    division_advance(&division, 100);
    assert_near(end_demand(&division, &demands[1]), 50, 1e-9);
    assert_near(end_demand(&division, &demands[2]), 50, 1e-9);
    division_advance(&division, 300);
    assert_near(end_demand(&division, &demands[3]), 200, 1e-9);
    division_advance(&division, 700);
    division.blocked_tasks = 1;
    division_advance(&division, 5000);
    assert_near(end_demand(&division, &demands[0]), 1000, 1e-9);
    assert_near(idle.plain_ns, 400, 1e-9);
    assert_near(idle.predecessor_ns, 300, 1e-9);
}

static void more_workers_than_cores_share_them(void **state)
{
    (void)state;
    struct division division = {.range = {0, 900, 900}, .cores = 2};
    struct demand demands[3] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(demands); i++)
        division_change(&division, &demands[i], DEMAND_WORK, WHOLE_CORE);
    division_advance(&division, 900);
    assert_near(end_demand(&division, &demands[0]), 600, 1e-9);
    assert_near(division.quiet_ns, 0, 0);
}

/* Two threads start together, and one stops after 300 of the 1000. */
static void idle_cores_are_attributed_to_the_last_strand(void **state)
{
    (void)state;
    struct trace_metadata *metadata = metadata_create(
        trace_from_text("0 1 thread_begin\n0 2 thread_begin\n1000 1 process_end status=0\n"), NULL,
        NULL);
    const struct explain_options options = {.range = range_whole(metadata->trace)};
    struct attribution table;
    attribution_init(&table, metadata->trace, &options);
    table.samples = samples_create(metadata, NULL, NULL, NULL, NULL);
    struct model *model =
        model_create(metadata, &(struct model_options){.range = options.range}, NULL);
    struct attributor *attributor = attributor_create(&table, model, (enum kinship[2]){0}, NULL);
    model_destroy(model);
    const struct classification works = {.demand = DEMAND_WORK, .strand = STRAND_WORKING};
    const struct step steps[] = {
        {.time_ns = 0, .thread = 0, .reclassified = true, .doing = works},
        {.time_ns = 0, .thread = 1, .reclassified = true, .doing = works},
        {.time_ns = 300, .thread = 0, .reclassified = true},
    };
    attribute_steps(attributor, steps, sizeof steps);
    attribute_rest(attributor);

    assert_near(*attribution_work(&table, 0), 1300, 1e-9);
    assert_int_equal(table.entries->len, 1);
    const struct loss *loss = &g_array_index(table.entries, struct attribution_entry, 0).worst;
    assert_int_equal(loss->kind, LOSS_UNEVEN_THREADS);
    assert_int_equal(loss->thread, 1);
    assert_near(loss->lost_ns, 700, 1e-9);
    attributor_destroy(attributor);
    samples_destroy(table.samples);
    attribution_finish(&table);
    metadata_destroy(metadata);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(a_thread_is_classified_by_its_own_events),
        SCENARIO(free_cores_go_to_each_kind_in_turn),
        SCENARIO(more_workers_than_cores_share_them),
        SCENARIO(idle_cores_are_attributed_to_the_last_strand),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
