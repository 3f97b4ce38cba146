/* oneTBB. It is known by the frames of samples alone. Its library is usually stripped, and its
 * headers' functions are often inlined under a bare name, so many rules go by the file. */
#include "runtimes/scheduler_rules.h"

static const struct frame_rule frames[] = {
    {.function = "tbb::detail::d?::*spin_mutex::*lock*", WAITS_FOR(LOSS_SPIN_LOCK)},
    {.function = "tbb::detail::d?::*spin_rw_mutex::*lock*", WAITS_FOR(LOSS_SPIN_LOCK)},
    {.function = "tbb::detail::d?::queuing_*mutex::scoped_lock::*", WAITS_FOR(LOSS_SPIN_LOCK)},
    {.function = "tbb::detail::d?::atomic_backoff::*", WAITS_FOR(LOSS_SPIN_LOCK)},
    {.function = "tbb::detail::r1::acquire*", WAITS_FOR(LOSS_SPIN_LOCK)},
    {.function = "tbb::detail::d?::mutex::*lock", WAITS_FOR(LOSS_LOCK)},
    {.function = "tbb::detail::d?::rw_mutex::*lock*", WAITS_FOR(LOSS_LOCK)},

    {.function = "tbb::detail::??::wait", SEARCHES},
    {.function = "tbb::detail::??::execute_and_wait", SEARCHES},
    {.function = "tbb::detail::r1::wait_bounded_queue_monitor", .meaning = {.is_idle = true}},
    {.function = "tbb::detail::r1::spawn", SPAWNS},
    {.function = "tbb::detail::r1::submit", SPAWNS},
    {.function = "tbb::detail::r1::enqueue", SPAWNS},
    {.function = "tbb::detail::r1::allocate", SPAWNS},
    {.function = "tbb::detail::r1::deallocate", SPAWNS},
    {.function = "tbb::detail::r1::initialize", SPAWNS},
    {.function = "tbb::detail::r1::destroy", SPAWNS},
    {.function = "tbb::detail::r1::notify_waiters", SPAWNS},
    {.function = "tbb::detail::r1::execution_slot", SPAWNS},
    {.function = "tbb::detail::r1::is_group_execution_cancelled", SPAWNS},
    /* Its allocators serve the program's containers too. */
    {.function = "tbb::detail::r1::*allocate*"},
    {.module = "*/libtbb.so*",
     .meaning = {.is_idle = true},
     .rank = RANK_FALLBACK,
     .role = FRAME_DISPATCHES},

    {.file = "*/tbb/detail/_pipeline_filters.h", WORKS, .role = FRAME_RUNS_STAGE},
    {.function = "tbb::detail::d?::concrete_filter*", WORKS, .role = FRAME_RUNS_STAGE},
    {.function = "tbb::detail::d?::task_arena_function*", WORKS, .role = FRAME_RUNS_STAGE},
    {.file = "*/tbb/task_arena.h", .function = "operator()", WORKS, .role = FRAME_RUNS_STAGE},
    {.file = "*/tbb/task_group.h", .function = "*task_ptr_or_nullptr*", WORKS},
    {.file = "*/tbb/task_group.h", SPAWNS},
    {.file = "*/tbb/partitioner.h", SPAWNS},
    {.file = "*/tbb/detail/_task.h", SPAWNS},
    {.file = "*/tbb/detail/_task_handle.h", SPAWNS},
    {.file = "*/tbb/detail/_small_object_pool.h", SPAWNS},
    {.file = "*/tbb/parallel_*.h", .function = "*offer_work*", SPAWNS},
    {.file = "*/tbb/parallel_*.h", .function = "*finalize", SPAWNS},
    {.file = "*/tbb/parallel_*.h", WORKS},
    {.file = "*/tbb/flow_graph.h", WORKS},
    {.file = "*/tbb/detail/_flow_graph_body_impl.h", WORKS},
    /* Without lines, a template's name covers the user's code that was inlined into it. */
    {.file = "", .function = "tbb::detail::d?::*", WORKS},
    {0},
};

static char *advise(const struct explanation *explanation, const struct finding *finding)
{
    (void)explanation;
    switch (finding->kind) {
    case LOSS_FINE_TASKS:
    case LOSS_FINE_MESSAGES:
        return g_strdup("Put 100us or more of work in each task: use parallel_for over a range in "
                        "place of a task for each item, raise the grain size or drop "
                        "simple_partitioner, or make plain calls below some depth.");
    case LOSS_LONG_TASK:
        return g_strdup("Split the longest tasks, with a smaller grain size or a nested "
                        "parallel_for, so that a thread that has finished can steal a part.");
    case LOSS_SERIAL_INSIDE:
        return g_strdup("Run that code in parallel too, with parallel_for or parallel_reduce, or "
                        "overlap it with the parallel work.");
    default:
        return NULL;
    }
}

const struct runtime tbb_runtime = {.name = "oneTBB", .frames = frames, .advise = advise};
