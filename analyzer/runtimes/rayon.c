/* Rust's rayon. It is known by the frames of samples alone. Without debug information, the user's
 * closures are part of rayon's generic functions, so those are the scheduler's only by their file.
 */
#include "runtimes/scheduler_rules.h"

#define CORE "*/rayon-core*/src/"

static const struct frame_rule frames[] = {
    {.function = "rayon_core::registry::WorkerThread::wait_until*", SEARCHES},
    {.function = "rayon_core::registry::WorkerThread::find_work*", SEARCHES},
    {.function = "rayon_core::registry::main_loop", SEARCHES},
    {.function = "rayon_core::registry::ThreadBuilder::run", SEARCHES},
    {.function = "rayon_core::latch::LockLatch::wait*", SEARCHES},
    {.function = "rayon_core::sleep::Sleep::no_work_found", SEARCHES},
    {.function = "rayon_core::sleep::Sleep::sleep", SEARCHES},
    {.function = "rayon_core::registry::WorkerThread::steal*", SEARCHES},
    {.function = "rayon_core::registry::Registry::pop_injected_job", SEARCHES},
    {.function = "rayon_core::registry::Registry::inject*", SPAWNS},
    {.function = "rayon_core::sleep::Sleep::*", SPAWNS},
    /* The threads of par_bridge() take items from its iterator one at a time. */
    {.function = "*rayon::iter::par_bridge::*", WORKS, .role = FRAME_RUNS_TASK},

    {.function = "rayon_core::join::join*::call*", WORKS, .role = FRAME_RUNS_TASK},
    {.function = "rayon_core::scope::*::spawn*::{{closure}}*", WORKS, .role = FRAME_RUNS_TASK},
    {.function = "rayon_core::spawn::*::{{closure}}*", WORKS, .role = FRAME_RUNS_TASK},
    {.function = "rayon_core::unwind::halt_unwinding", WORKS},
    {.function = "rayon_core::thread_pool::ThreadPool::install*::{{closure}}", WORKS},
    {.file = CORE "*", SPAWNS},
    {.file = "*/src/iter/plumbing/mod.rs", .function = "*bridge_producer_consumer::helper", SPAWNS},

    {.function = "rayon::*", WORKS, .role = FRAME_RUNS_TASK},
    {.function = "<rayon::*", WORKS, .role = FRAME_RUNS_TASK},
    {.function = "* as rayon::*", WORKS, .role = FRAME_RUNS_TASK},
    {.function = "rayon_core::join::*", WORKS, .role = FRAME_RUNS_TASK},
    {.function = "<rayon_core::job::HeapJob*", WORKS, .role = FRAME_RUNS_TASK},
    {.function = "*rayon_core::*", WORKS},
    {.function = "*crossbeam_deque::*"},
    {.function = "*crossbeam_epoch::*"},
    {0},
};

static char *advise(const struct explanation *explanation, const struct finding *finding)
{
    (void)explanation;
    switch (finding->kind) {
    case LOSS_FINE_TASKS:
    case LOSS_FINE_MESSAGES:
        return g_strdup(
            "Put 100us or more of work in each job: use with_min_len() or par_chunks(), "
            "make only the outer loop parallel, or call in place of join() below some "
            "size.");
    case LOSS_LONG_TASK:
        return g_strdup("rayon cannot split one item. Break the largest into several, or use a "
                        "parallel iterator inside them. If many long items lie together, use "
                        "with_max_len().");
    case LOSS_SERIAL_INSIDE:
        return g_strdup("Run that code in parallel too, with par_iter(), or overlap it with the "
                        "parallel work, with join().");
    default:
        return NULL;
    }
}

const struct runtime rayon_runtime = {.name = "rayon", .frames = frames, .advise = advise};
