/* simulate FILE EVENTS [THREADS [EVENTS_A_SAMPLE]]: writes the trace of a made-up solver, the same
 * on any machine. Each step has a serial part, then uneven blocks that split into trees of short
 * tasks, and now and then a collection. The samples have STACKS different stacks, as a large
 * program gives. */
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "import/builder.h"

enum { STEPS = 60, TREE_DEPTH = 7, TASK_ID_SHIFT = 40, LOCK = 0x1000 };
enum { STACKS = 20000, FUNCTIONS = 2000, MOST_FRAMES = 30 };

struct worker {
    struct builder_thread *thread;
    int64_t now_ns;
    uint64_t last_task, block, event_count;
    uint64_t next_sample; /* in events */
    int64_t sampled_ns;
    uint32_t stack;
};

struct sites {
    uint32_t main, step, block, split, cell, residual;
};

static struct sites sites;
static uint32_t stacks[STACKS];
static uint64_t events_a_sample = 1000;

static uint32_t random_below(uint32_t limit)
{
    static uint64_t state = 1;

    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)((state >> 32) * limit >> 32);
}

/* An event, a few nanoseconds after the last. */
static void add(struct worker *worker, uint32_t type, uint64_t first, uint64_t second)
{
    const ember_value field[EMBER_FIELDS_TASK_SPAWN] = {{.u = first}, {.u = second}};

    worker->now_ns += 12 + random_below(4);
    worker->event_count++;
    builder_add(worker->thread, &(ember_event){worker->now_ns, field, type});
}

/* Each stack keeps the outer calls of the one before, and makes new inner ones. */
static void make_stacks(struct builder *builder)
{
    static char names[FUNCTIONS][16];
    ember_frame_info frames[MOST_FRAMES]; /* the outermost is last */

    for (uint32_t i = 0; i < FUNCTIONS; i++)
        g_snprintf(names[i], sizeof names[i], "function_%u", i);
    for (uint32_t i = 0, depth = 0; i < STACKS; i++) {
        const uint32_t returns = random_below(6), calls = 1 + random_below(5);
        const uint32_t kept = i % 2000 == 0 ? MIN(depth, 1) : depth - MIN(depth - 1, returns);

        depth = MIN(kept + calls, MOST_FRAMES);
        for (uint32_t j = MIN(kept, depth - 1); j < depth; j++)
            frames[MOST_FRAMES - 1 - j] = (ember_frame_info){.name = names[random_below(FUNCTIONS)],
                                                             .file = "solver.c",
                                                             .module = "solver",
                                                             .line = 1 + random_below(50)};
        stacks[i] = builder_stack(builder, frames + MOST_FRAMES - depth, depth, EMBER_UNWIND_WHOLE);
    }
}

/* A thread mostly stays near the code that it was in. */
static void sample(struct worker *worker)
{
    worker->stack =
        (random_below(8) == 0 ? random_below(STACKS) : worker->stack + random_below(20)) % STACKS;

    const ember_value field[EMBER_FIELDS_SAMPLE] = {
        [EMBER_F_SAMPLE_STACK].u = stacks[worker->stack],
        [EMBER_F_SAMPLE_DURATION_NS].u = (uint64_t)(worker->now_ns - worker->sampled_ns),
        [EMBER_F_SAMPLE_CALL].text = "",
        [EMBER_F_SAMPLE_VARIABLE].text = "",
    };

    builder_add(worker->thread, &(ember_event){worker->now_ns, field, EMBER_EV_SAMPLE});
    worker->sampled_ns = worker->now_ns;
    worker->next_sample += events_a_sample;
}

static uint64_t spawn(struct worker *worker, uint32_t site)
{
    add(worker, EMBER_EV_TASK_SPAWN, ++worker->last_task, site);
    return worker->last_task;
}

static void compute(struct worker *worker, uint32_t depth)
{
    if (depth == 0) {
        worker->now_ns += 300 + random_below(100);
        if (worker->event_count >= worker->next_sample)
            sample(worker);
        if (random_below(16) == 0) {
            add(worker, EMBER_EV_WAIT_BEGIN, EMBER_REASON_LOCK, LOCK);
            worker->now_ns += random_below(2000);
            add(worker, EMBER_EV_WAIT_END, 0, 0);
        }
        return;
    }
    const uint64_t task = spawn(worker, depth > 1 ? sites.split : sites.cell);

    compute(worker, depth - 1);
    add(worker, EMBER_EV_TASK_CLAIM, task, 0);
    compute(worker, depth - 1);
    add(worker, EMBER_EV_TASK_DONE, task, 0);
    add(worker, EMBER_EV_TASK_JOIN, task, 0);
}

static void run_block(struct worker *worker, uint64_t events)
{
    const uint64_t enough = worker->event_count + events;

    add(worker, EMBER_EV_TASK_RUN, worker->block, 0);
    worker->sampled_ns = worker->now_ns;
    while (worker->event_count < enough)
        compute(worker, TREE_DEPTH);
    add(worker, EMBER_EV_TASK_DONE, worker->block, 0);
}

static void run_step(struct worker *workers, uint32_t count, uint32_t step, uint64_t events)
{
    struct worker *lead = workers;

    add(lead, EMBER_EV_SPAN_BEGIN, sites.step, 0);
    lead->now_ns += (int64_t)(events * (4 + random_below(8)));
    for (uint32_t i = 0; i < count; i++)
        workers[i].block = spawn(lead, sites.block);
    for (uint32_t i = count; i-- > 0;) {
        const double load = 1 + 0.4 * sin(2 * G_PI * ((double)i / count + 2.0 * step / STEPS));

        workers[i].now_ns = lead->now_ns;
        if (i > 0)
            add(&workers[i], EMBER_EV_IDLE_END, 0, 0);
        run_block(&workers[i], (uint64_t)((double)events * load));
        if (i > 0)
            add(&workers[i], EMBER_EV_IDLE_BEGIN, 0, 0);
    }
    for (uint32_t i = 0; i < count; i++) {
        add(lead, EMBER_EV_WAIT_BEGIN, EMBER_REASON_JOIN, 0);
        lead->now_ns = MAX(lead->now_ns, workers[i].now_ns);
        add(lead, EMBER_EV_WAIT_END, 0, 0);
        add(lead, EMBER_EV_TASK_JOIN, workers[i].block, 0);
    }
    add(lead, EMBER_EV_COUNTER, sites.residual, 1000000 / (step + 4));
    add(lead, EMBER_EV_SPAN_END, 0, 0);
    if (step % 5 == 4) {
        add(lead, EMBER_EV_GC_BEGIN, 0, EMBER_SCOPE_WORLD);
        lead->now_ns += (int64_t)events * 20;
        add(lead, EMBER_EV_GC_END, 0, 0);
    }
}

static void run(struct builder *builder, uint64_t events, uint32_t count)
{
    g_autofree struct worker *workers = g_new0(struct worker, count);
    const ember_value process[EMBER_FIELDS_PROCESS_BEGIN] = {
        [EMBER_F_PROCESS_BEGIN_CPUS].u = count,  [EMBER_F_PROCESS_BEGIN_COMMAND].text = "solver",
        [EMBER_F_PROCESS_BEGIN_HOST].text = "",  [EMBER_F_PROCESS_BEGIN_CPU_LIST].text = "",
        [EMBER_F_PROCESS_BEGIN_CLOCK].text = "",
    };

    builder_add(builder_thread(builder, 1, 1), &(ember_event){0, process, EMBER_EV_PROCESS_BEGIN});
    for (uint32_t i = 0; i < count; i++) {
        workers[i].thread = builder_thread(builder, 1, i + 1);
        workers[i].last_task = (uint64_t)(i + 1) << TASK_ID_SHIFT;
        add(&workers[i], EMBER_EV_WORKER_BEGIN, 0, 0);
        if (i > 0)
            add(&workers[i], EMBER_EV_IDLE_BEGIN, 0, 0);
    }
    const uint64_t root = spawn(workers, sites.main);

    add(workers, EMBER_EV_TASK_RUN, root, 0);
    for (uint32_t step = 0; step < STEPS; step++)
        run_step(workers, count, step, events / STEPS / count + 1);
    add(workers, EMBER_EV_TASK_DONE, root, 0);
    add(workers, EMBER_EV_PROCESS_END, 0, 0);
}

int main(int argc, char **argv)
{
    const int fd = argc >= 3 ? open(argv[1], O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) : -1;
    g_autoptr(GError) error = NULL;

    if (fd < 0) {
        fputs("usage: simulate FILE EVENTS [THREADS [EVENTS_A_SAMPLE]]\n", stderr);
        return 2;
    }
    struct builder *builder = builder_create(fd);

    sites = (struct sites){
        .main = builder_site(builder, "main", "solver.c", 90),
        .step = builder_site(builder, "step", "solver.c", 71),
        .block = builder_site(builder, "block", "solver.c", 74),
        .split = builder_site(builder, "split", "solver.c", 42),
        .cell = builder_site(builder, "cell", "solver.c", 36),
        .residual = builder_site(builder, "residual", "solver.c", 80),
    };
    events_a_sample = argc > 4 ? strtoull(argv[4], NULL, 10) : events_a_sample;
    make_stacks(builder);
    run(builder, strtoull(argv[2], NULL, 10), argc > 3 ? (uint32_t)strtoul(argv[3], NULL, 10) : 8);
    if (!builder_finish(builder, &error))
        fprintf(stderr, "%s: %s\n", argv[1], error->message);
    builder_destroy(builder);
    return error != NULL;
}
