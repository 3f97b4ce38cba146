/* The Java virtual machine. Its pauses and waits are recorded by libtrace/preload/threads/jvm, and
 * model/purposes.c knows its service threads. */
#include "base/wildcard.h"
#include "runtimes/runtime.h"

#define JVM "*/libjvm.so"

static const struct frame_rule frames[] = {
    {"", "(generated code)", .meaning = {0}},
    /* A thread spins for a while before it tells of a contended monitor, and the holder that leaves
     * one wakes the next thread. */
    {JVM, "ObjectMonitor::*nter*", .meaning = {.loss = LOSS_LOCK}},
    {JVM, "ObjectMonitor::*pin*", .meaning = {.loss = LOSS_LOCK}},
    {JVM, "ObjectMonitor::exit*", .meaning = {.loss = LOSS_LOCK}},
    {0},
};

/* By the kernel's name for a thread, which is cut at 15 bytes. */
static const struct {
    const char *name;
    enum loss_kind loss;
} services[] = {
    {"C? CompilerThre*", LOSS_COMPILING},
    {"JVMCI*", LOSS_COMPILING},
    {"GC Thread#*", LOSS_GC},
    {"G1 *", LOSS_GC},
    {"ZWorker*", LOSS_GC},
    {"Shenandoah *", LOSS_GC},
};

static bool detect(const struct process_metadata *process)
{
    return runtime_is_declared(process, "JVM");
}

static const char *unseen(const struct process_metadata *process)
{
    const bool has_agent =
        (process->capabilities & CAN_COLLECTIONS) != 0 || (process->omitted & EMBER_CLASS_GC) != 0;
    return has_agent ? NULL
                     : "This JVM's pauses and locks were not recorded, and the lines of its "
                       "compiled methods are approximate. Let `record` run the `java` command.";
}

static void judge(struct samples *samples, uint32_t process)
{
    const ember_process_info *info = samples->metadata->processes[process].info;
    for (uint32_t thread = info->first_thread; thread < info->first_thread + info->thread_count;
         thread++) {
        const char *name = samples->metadata->threads[thread].name;
        const struct sample_list *list = &samples->threads[thread].running;
        for (size_t i = 0; name != NULL && i < G_N_ELEMENTS(services); i++)
            if (wildcard_matches(services[i].name, name))
                for (size_t j = 0; j < list->count; j++)
                    list->items[j].meaning = (struct meaning){.loss = (uint8_t)services[i].loss};
    }
}

static const char *const advice[LOSS_KIND_COUNT] = {
    [LOSS_GC] =
        ("Allocate less, or keep less of it alive. A larger heap or young generation (-Xms, "
         "-Xmn) or another collector may help too: `emberline tune` can measure that."),
    [LOSS_LOCK] =
        ("Do less while holding the monitor or lock: compute outside it and only store "
         "the result inside, or use a reduction, a LongAdder or a concurrent collection."),
};

static const struct setting settings[] = {
    {FOR_CAUSE(GC), "JAVA_TOOL_OPTIONS+=-Xmn256m"},
    {FOR_CAUSE(GC), "JAVA_TOOL_OPTIONS+=-Xmn768m"},
    {FOR_CAUSE(GC), "JAVA_TOOL_OPTIONS+=-XX:+UseParallelGC"},
    {0},
};

const struct runtime jvm_runtime = {
    .name = "JVM",
    .detect = detect,
    .unseen = unseen,
    .frames = frames,
    .judge = judge,
    .advice = advice,
    .settings = settings,
};
