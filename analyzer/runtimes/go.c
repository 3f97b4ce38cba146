/* Go. Its threads are seen from outside, and recorder/sampling/goroutines.h gives an idle one the
 * stack of a goroutine that is blocked. */
#include "analysis/explain/schedulers.h"
#include "base/escape.h"
#include "runtimes/scheduler_rules.h"

#define COLLECTS .meaning = {.loss = LOSS_COLLECTOR}, .rank = RANK_OVERRIDING
#define USES_CHANNEL(how) .meaning = {.loss = LOSS_FINE_TASKS}, .role = (how)

static const struct frame_rule frames[] = {
    {.function = "*sync.(*Mutex).*Slow", WAITS_FOR(LOSS_LOCK)},
    {.function = "*sync.runtime_Semacquire*Mutex*", WAITS_FOR(LOSS_LOCK)},

    /* The collector frees the stacks of goroutines that have ended. */
    {.function = "runtime.markrootFreeGStacks", SPAWNS, .rank = RANK_OVERRIDING},
    {.function = "runtime.gcBgMarkWorker*", COLLECTS},
    {.function = "runtime.gcDrain*", COLLECTS},
    {.function = "runtime.gcAssistAlloc*", COLLECTS},
    {.function = "runtime.gcStart*", COLLECTS},
    {.function = "runtime.gcMark*", COLLECTS},
    {.function = "runtime.gcWriteBarrier*", COLLECTS},
    {.function = "runtime.wbBufFlush*", COLLECTS},
    {.function = "runtime.bulkBarrier*", COLLECTS},
    {.function = "runtime.bgsweep", COLLECTS},
    {.function = "runtime.bgscavenge", COLLECTS},
    {.function = "runtime.*.scavenge*", COLLECTS},
    {.function = "runtime.sweepone", COLLECTS},
    {.function = "runtime.*.sweep", COLLECTS},
    {.function = "runtime.*TheWorldWithSema", COLLECTS},
    {.function = "runtime.GC", COLLECTS},
    {.function = "runtime.mallocgc*", .role = FRAME_ALLOCATES},

    {.function = "runtime.find?unnable", SEARCHES},
    {.function = "runtime.stopm", SEARCHES},
    {.function = "runtime.stoplockedm", SEARCHES},
    {.function = "time.Sleep", SEARCHES},
    {.function = "runtime.netpollblock", SEARCHES},
    {.function = "runtime.sysmon", .meaning = {.is_idle = true}},
    {.function = "runtime.templateThread", .meaning = {.is_idle = true}},
    {.function = "os/signal.signal_recv", .meaning = {.is_idle = true}},

    {.function = "runtime.chansend", USES_CHANNEL(FRAME_SENDS)},
    {.function = "runtime.chanrecv", USES_CHANNEL(FRAME_RECEIVES)},
    {.function = "runtime.selectgo", USES_CHANNEL(FRAME_RECEIVES)},
    {.function = "runtime.newproc*", SPAWNS},
    {.function = "runtime.goexit?*", SPAWNS},
    {.function = "runtime.ready", SPAWNS},
    {.function = "runtime.goready.func1", SPAWNS},
    {.function = "runtime.schedule", SPAWNS},
    {.function = "runtime.park_m", SPAWNS},
    {.function = "runtime.mcall", SPAWNS},
    {.function = "runtime.gosched*", SPAWNS},
    {.function = "sync.(*WaitGroup).Add", SPAWNS},

    {.function = "runtime.goexit", .role = FRAME_RUNS_THREAD},
    {0},
};

static bool detect(const struct process_metadata *process)
{
    return runtime_is_declared(process, "Go");
}

/* A sentence on the channel at which goroutines waited most, or an empty text. */
static char *channel_evidence(const struct explanation *run, const struct finding *finding)
{
    struct hot_line line = {0};
    const bool sends =
        schedulers_hot_calls(run->samples, finding->process, FRAME_SENDS, true, &line, 1) > 0;
    if (!sends &&
        schedulers_hot_calls(run->samples, finding->process, FRAME_RECEIVES, true, &line, 1) == 0)
        return g_strdup("");
    g_autofree char *name = g_path_get_basename(line.place.file);
    g_autofree char *file = escape_for_display(name);
    return g_strdup_printf("Goroutines wait to %s the channel at %s:%u. ",
                           sends ? "send on" : "receive from", file, line.place.line);
}

static bool is_at_channel(const struct explanation *run, const struct finding *finding)
{
    const ember_trace *trace = run->metadata->trace;
    const ember_stack_info *at = ember_trace_stack(trace, finding->stack);
    while (at->depth > 0 && strcmp(at->frame->name, "runtime.chansend") != 0)
        at = ember_trace_stack(trace, at->caller);
    return at->depth > 0;
}

static char *advise(const struct explanation *run, const struct finding *finding)
{
    if (finding->kind == LOSS_COLLECTOR)
        return g_strdup("Allocate less: reuse slices and buffers, or keep them in a sync.Pool. Or "
                        "try a larger GOGC. `emberline tune` measures whether that helps.");
    if (finding->kind == LOSS_FINE_TASKS)
        return g_strdup("Put 100us or more of work in each goroutine, and in each message on a "
                        "channel: hand over slices of items, and not one item at a time.");
    if (finding->kind == LOSS_LOCK)
        return g_strdup(is_at_channel(run, finding)
                            ? "This channel lets too few goroutines in at a time. Give it a larger "
                              "capacity, or do less while holding a place in it."
                            : "Do less while holding the mutex: compute outside it, and only store "
                              "the result inside. Or give each goroutine its own data.");
    if (finding->kind == LOSS_LONG_TASK)
        return g_strdup("Split the work into more and smaller pieces, which the goroutines take "
                        "from a channel, and start the longest first.");
    if (finding->kind != LOSS_SERIAL_INSIDE)
        return NULL;
    g_autofree char *channel = channel_evidence(run, finding);
    return g_strconcat(channel, "Share this work among several goroutines, or make it shorter.",
                       NULL);
}

static const struct setting settings[] = {
    {FOR_CAUSE(GC), "GOGC=400"},
    {FOR_CAUSE(GC), "GOGC=1600"},
    {0},
};

const struct runtime go_runtime = {
    .name = "Go",
    .detect = detect,
    .how_to_scale = "start goroutines, and leave GOMAXPROCS unset",
    .frames = frames,
    .advise = advise,
    .settings = settings,
};
