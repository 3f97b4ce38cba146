/* Node. Its worker threads are plain threads, each with an event loop of its own. */
#include "runtimes/runtime.h"

#define STARTS_OR_EXITS .meaning = {.loss = LOSS_START_AND_EXIT}, .rank = RANK_OVERRIDING

static const struct frame_rule frames[] = {
    {NULL, "node::worker::WorkerThreadData::*", STARTS_OR_EXITS},
    {NULL, "v8::Context::FromSnapshot*", STARTS_OR_EXITS},
    {NULL, "node::CreateEnvironment*", STARTS_OR_EXITS},
    {NULL, "node::FreeEnvironment*", STARTS_OR_EXITS},
    {NULL, "v8::internal::Isolate::Delete*", STARTS_OR_EXITS},
    {NULL, "v8::internal::Heap::CollectGarbage*", .meaning = {.loss = LOSS_GC}},
    {NULL, "v8::internal::ScavengerCollector::JobTask::Run*", .meaning = {.loss = LOSS_GC}},
    {NULL, "v8::internal::ConcurrentMarking::Job*", .meaning = {.loss = LOSS_GC}},
    {NULL, "v8::internal::OptimizingCompileDispatcher::CompileTask::Run*",
     .meaning = {.loss = LOSS_COMPILING}},
    {NULL, "node::worker::Message::Serialize*", .meaning = {.loss = LOSS_PASSING_JOBS}},
    {NULL, "node::worker::Message::Deserialize*", .meaning = {.loss = LOSS_PASSING_JOBS}},
    {NULL, "node::worker::MessagePort::PostMessage*", .meaning = {.loss = LOSS_PASSING_JOBS}},
    /* With a callback further in, the event loop is at work. */
    {NULL, "uv__io_poll", .meaning = {.is_idle = true}, .is_innermost = true},
    {NULL, "uv_cond_*", .meaning = {.is_idle = true}, .is_innermost = true},
    {"*/node", NULL, .meaning = {0}},
    {"*/libnode.so*", NULL, .meaning = {0}},
    {0},
};

static bool detect(const struct process_metadata *process)
{
    return runtime_is_declared(process, "Node");
}

static const char *unseen(const struct process_metadata *process)
{
    (void)process;
    return "JavaScript functions have no names or lines in samples.";
}

static bool passes_through(const ember_trace *trace, uint32_t stack, const char *prefix)
{
    const ember_stack_info *at = ember_trace_stack(trace, stack);
    while (at->depth > 0 && !g_str_has_prefix(at->frame->name, prefix))
        at = ember_trace_stack(trace, at->caller);
    return at->depth > 0;
}

static void judge(struct samples *samples, uint32_t process)
{
    const struct trace_metadata *metadata = samples->metadata;
    const ember_process_info *info = metadata->processes[process].info;
    for (uint32_t thread = info->first_thread; thread < info->first_thread + info->thread_count;
         thread++) {
        struct thread_samples *own = &samples->threads[thread];
        for (size_t i = 0; i < own->running.count && own->pool == NULL; i++)
            if (passes_through(metadata->trace, own->running.items[i].stack,
                               "node::worker::Worker::Run"))
                own->pool = "Worker";
    }
}

static const char *const advice[LOSS_KIND_COUNT] = {
    [LOSS_UNEVEN_THREADS] =
        ("Even out the workers' shares, or send each worker a small job whenever "
         "it reports the last one done."),
    [LOSS_PASSING_JOBS] = ("Send fewer and larger messages, and transfer or share buffers in place "
                           "of copying them."),
    [LOSS_START_AND_EXIT] =
        ("Each Worker starts a whole JavaScript engine. Start one for each core, "
         "once, and send it many jobs."),
    [LOSS_IO] = ("The event loop is idle: it waits for timers, input or replies. Start independent "
                 "requests together, as with Promise.all(), in place of awaiting each in turn."),
    [LOSS_GC] = ("Allocate less. A larger young generation (--max-semi-space-size) may help too: "
                 "`emberline tune` can measure that."),
};

static const struct setting settings[] = {
    {FOR_CAUSE(GC), "NODE_OPTIONS+=--max-semi-space-size=128"},
    {0},
};

const struct runtime node_runtime = {
    .name = "Node",
    .detect = detect,
    .unseen = unseen,
    .frames = frames,
    .judge = judge,
    .advice = advice,
    .settings = settings,
};
