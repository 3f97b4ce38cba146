/* GHC's runtime. It writes an eventlog of its own, which import/ghc converts. */
#include "base/escape.h"
#include "base/units.h"
#include "import/ghc/labels.h"
#include "runtimes/runtime.h"

enum {
    /* A handful of sparks that fizzle is how `par` is meant to work. */
    FEW_SPARKS = 20,
    SMALL_SPARK_NS = 50000,
    /* With more to each core, a tail after the sparks is not a matter of their sizes. */
    MANY_SPARKS_A_CORE = 10,
    /* They start the I/O manager, and flush the standard handles. */
    RUNTIMES_OWN_THREADS = 2,
};

/* Copying is spread so unevenly that the other collecting threads only wait. */
#define POOR_BALANCE 0.5

/* Threads that do less than this, beside what `main` does, have hardly worked. */
#define LAZY_SHARE 0.1

/* With this much of the cores at work, threads that are blocked cost little. */
#define BUSY_SHARE 0.75

static const char *const fate_advice[FATE_COUNT] = {
    [FATE_OVERFLOWED] = "overflowed the pool. Make fewer at a time: chunk the list (parListChunk), "
                        "or stream it (parBuffer)",
    [FATE_DUD] = "were duds: their values were computed before they were sparked. Look for a bang "
                 "or a seq that comes too early",
    [FATE_GCD] = "were collected, as nothing referred to them. Use the very value that was "
                 "sparked, such as the result of `using`",
    [FATE_FIZZLED] =
        "fizzled: their own thread needed them before another took them. Give that thread other "
        "work first (pseq), and spark larger pieces (a cut-off, or parListChunk)",
};

/* What went wrong with the sparks, and what to do, if most of them did no good; else NULL. */
static char *sparks_verdict(const struct explanation *run)
{
    const struct model_sparks *sparks = &run->summary->sparks;
    if (sparks->created < FEW_SPARKS)
        return NULL;
    enum fate worst = FATE_OVERFLOWED;
    for (enum fate fate = FATE_OVERFLOWED; fate <= FATE_FIZZLED; fate++)
        worst = sparks->fates[fate] > sparks->fates[worst] ? fate : worst;
    /* With one capability, nobody is there to take a spark. */
    if (sparks->fates[worst] * 3 > sparks->created && (worst != FATE_FIZZLED || run->cores > 1))
        return g_strdup_printf("%s of %s sparks %s.", units_count(sparks->fates[worst]).text,
                               units_count(sparks->created).text, fate_advice[worst]);

    const uint64_t converted = sparks->fates[FATE_CONVERTED];
    const struct histogram *times = &run->summary->spark_times;
    const double mean_ns = times->count > 0
                               ? times->total / (double)times->count
                               : (double)run->summary->work_ns / (double)MAX(converted, 1);
    if (converted < FEW_SPARKS || mean_ns <= 0 || mean_ns >= SMALL_SPARK_NS)
        return NULL;
    return g_strdup_printf("The sparks are small, at most %s of work each on average. Put many "
                           "items in one (parListChunk), or stop sparking below some size.",
                           units_time(mean_ns).text);
}

/* Names the threads that spend most of their time blocked on each other, if any do; else NULL. */
static char *blocking_verdict(const struct explanation *run)
{
    static const struct {
        uint32_t reason;
        const char *on, *advice;
    } kinds[] = {
        {EMBER_REASON_MVAR, "an MVar", "If it is a lock, do less while holding it, or split it"},
        {EMBER_REASON_STM, "STM", "Find the thread that they wait for, and share its work out"},
        {EMBER_REASON_BLACK_HOLE, "a thunk that another thread was evaluating",
         "Evaluate shared values before sharing them"},
    };
    const struct summary *summary = run->summary;
    if ((double)summary->work_ns > BUSY_SHARE * explanation_capacity_ns(run))
        return NULL;

    /* A thread that only waits for results does little work, and one alone is blocked for less than
     * the whole run. */
    for (uint32_t i = 0; i < summary->blocked_count; i++) {
        const struct summary_blocked *row = &summary->blocked[i];
        for (size_t k = 0;
             k < G_N_ELEMENTS(kinds) && 4 * row->running_ns > (double)summary->work_ns; k++) {
            const double blocked_ns = row->blocked_ns[kinds[k].reason];
            if (blocked_ns > row->running_ns && blocked_ns > (double)run->elapsed_ns) {
                g_autofree char *label =
                    escape_for_display(ember_trace_site(run->metadata->trace, row->site)->name);
                return g_strdup_printf(
                    "The threads labelled \"%s\" ran for %s, and were blocked on %s for %s. %s.",
                    label, units_time(row->running_ns).text, kinds[k].on,
                    units_time(blocked_ns).text, kinds[k].advice);
            }
        }
    }
    return NULL;
}

/* What a setting gains depends on the caches and on the program, and can be less than nothing. */
#define TO_TUNE " `emberline tune` measures whether that helps."

/* Each census for a heap profile forces a major collection. */
static bool is_profiling_heap(const struct explanation *run, const struct finding *finding)
{
    const struct summary *summary = run->summary;
    const char *censuses =
        metadata_fact(&run->metadata->processes[finding->process], "heap_censuses");
    if (finding->cause != CAUSE_GC || censuses == NULL || summary->generation_count == 0)
        return false;
    const struct summary_generation *oldest = &summary->generations[summary->generation_count - 1];
    const double forced_ns =
        (double)g_ascii_strtoull(censuses, NULL, 10) * (double)oldest->pauses.max;
    return MIN(forced_ns, oldest->pauses.total) * 3 > (double)summary->phase_ns[PHASE_GC];
}

static char *gc_advice(const struct summary *summary)
{
    if (summary->stopping.total > (double)summary->phase_ns[PHASE_GC])
        return g_strdup("Most of it is capabilities waiting for each other to stop, as when they "
                        "outnumber the free CPUs. Try a smaller -N, fewer collecting threads (-qn) "
                        "or one (-qg), and a larger nursery (-A)." TO_TUNE);

    double young_ns = 0, all_ns = 0;
    for (uint32_t i = 0; i < summary->generation_count; i++) {
        young_ns += i == 0 ? summary->generations[i].pauses.total : 0;
        all_ns += summary->generations[i].pauses.total;
    }
    return g_strconcat(
        young_ns * 2 >= all_ns
            ? "Most of it is minor collections: allocate less, or try a larger nursery (+RTS -A)"
            : "Most of it is major collections: keep less data alive, or try a larger nursery or "
              "heap (+RTS -A, -H or -F)",
        summary->work_balance < POOR_BALANCE
            ? " and, as few threads do the copying, fewer collecting threads (-qn or -qg)."
            : ".",
        TO_TUNE, NULL);
}

/* The Haskell threads that the program made, and those that ran its sparks. */
struct division_of_work {
    uint64_t forked_count;
    double main_ns, others_ns;
};

static struct division_of_work divide_work(const struct explanation *run)
{
    struct division_of_work work = {0};
    for (uint32_t i = 0; i < run->summary->site_count; i++) {
        const struct summary_site *site = &run->summary->sites[i];
        const char *label = ember_trace_site(run->metadata->trace, site->number)->name;
        if (site->is_span || ghc_is_manager(label))
            continue;
        if (strcmp(label, "main") == 0) {
            work.main_ns += site->times->total;
        } else {
            work.others_ns += site->times->total;
            work.forked_count += site->times->count;
        }
    }
    work.forked_count -= MIN(work.forked_count, (uint64_t)RUNTIMES_OWN_THREADS);
    return work;
}

/* Work that was handed out, and yet was all done by `main`, came back unevaluated. */
static char *laziness_verdict(const struct explanation *run)
{
    const struct division_of_work work = divide_work(run);
    const struct model_sparks *sparks = &run->summary->sparks;
    const uint64_t converted = sparks->fates[FATE_CONVERTED];
    const bool by_sparks = converted > 0 && converted * 2 >= sparks->created;
    if (work.others_ns > LAZY_SHARE * work.main_ns ||
        (!by_sparks && (sparks->created > 0 || work.forked_count < 2)))
        return NULL;
    return g_strdup_printf(
        "The %s %s worked for %s, and the main thread for %s. They most likely hand back thunks, "
        "which the main thread then evaluates. %s",
        units_count(by_sparks ? converted : work.forked_count).text,
        by_sparks ? "sparks that ran" : "other threads", units_time(work.others_ns).text,
        units_time(work.main_ns).text,
        by_sparks ? "Have each spark evaluate its whole result, with rdeepseq or force."
                  : "Evaluate each result in the thread that makes it, with $! or "
                    "`evaluate . force`.");
}

static char *idle_advice(const struct explanation *run, enum cause cause)
{
    const struct model_sparks *sparks = &run->summary->sparks;
    char *verdict = blocking_verdict(run);
    if (verdict != NULL || (verdict = laziness_verdict(run)) != NULL ||
        (verdict = sparks_verdict(run)) != NULL)
        return verdict;
    if (sparks->created == 0 && divide_work(run).forked_count >= 2)
        return g_strdup(cause == CAUSE_SERIAL
                            ? "Share that part of the work among the threads too. Check that each "
                              "evaluates its whole result (force), or the rest is left to whoever "
                              "uses it."
                            : "Split the work into more and smaller pieces, which the threads take "
                              "from a common queue, and do not pin them with forkOn.");
    if (sparks->created == 0)
        return g_strdup("No spark was made. Share the work out with a strategy such as parMap, or "
                        "among threads from forkIO.");
    if (cause == CAUSE_IMBALANCE && sparks->fates[FATE_CONVERTED] < MANY_SPARKS_A_CORE * run->cores)
        return g_strdup_printf(
            "Sparks that ran: %s. Make ten or more for each capability, with parList or "
            "parListChunk, so that one that finishes early finds another.",
            units_count(sparks->fates[FATE_CONVERTED]).text);
    return g_strdup("Spark that part of the work too. Check that each spark evaluates its whole "
                    "result (rdeepseq), or the rest is left to the main thread.");
}

/* The log shows a capability that is switched off as idle beside threads that are ready. */
static bool has_switched_off(const struct explanation *run, const struct finding *finding)
{
    return (finding->kind == LOSS_SCHEDULING || finding->cause == CAUSE_SERIAL) &&
           metadata_fact(&run->metadata->processes[finding->process], "capability_switched_off") !=
               NULL;
}

/* Without the kernel's view, a foreign call that computes looks like one that sleeps. */
static bool may_work_in_calls(const struct explanation *run, const struct finding *finding)
{
    double calls_ns = 0;
    for (uint32_t i = 0; i < run->summary->blocked_count; i++) {
        const struct summary_blocked *row = &run->summary->blocked[i];
        if (!ghc_is_manager(ember_trace_site(run->metadata->trace, row->site)->name))
            calls_ns += row->blocked_ns[EMBER_REASON_FOREIGN_CALL];
    }
    return (finding->kind == LOSS_ASLEEP || finding->kind == LOSS_WAKING) &&
           calls_ns * run->cores * 2 > finding->lost_ns &&
           (run->metadata->processes[finding->process].capabilities & CAN_SCHEDULING) == 0;
}

static const char *reason(const struct explanation *run, const struct finding *finding)
{
    return is_profiling_heap(run, finding)  ? "a heap profile forces major collections"
           : has_switched_off(run, finding) ? "a capability was switched off"
           : may_work_in_calls(run, finding)
               ? "Haskell threads are in safe foreign calls, which may be work"
               : NULL;
}

static char *advise(const struct explanation *run, const struct finding *finding)
{
    const enum cause cause = finding->cause;
    if (is_profiling_heap(run, finding))
        return g_strdup("Each census of the heap profile collects and walks the whole heap. Time "
                        "the program without +RTS -h, or take censuses less often, with -i.");
    if (has_switched_off(run, finding))
        return g_strdup("The program lowers its number of capabilities with setNumCapabilities. "
                        "Remove that call, or raise the number again before the parallel work.");
    if (may_work_in_calls(run, finding))
        return g_strdup("An eventlog alone cannot tell whether those calls compute or sleep. Run "
                        "the program under `emberline record`, which can.");
    if (cause == CAUSE_GC)
        return gc_advice(run->summary);
    if (cause == CAUSE_SERIAL || cause == CAUSE_IMBALANCE || cause == CAUSE_BRAKING)
        return idle_advice(run, cause);
    if (cause == CAUSE_OVERHEAD && finding->kind != LOSS_START_AND_EXIT)
        return g_strdup(
            "Threads are slow to start or resume. Give each more to do between its waits, and use "
            "no more capabilities than CPUs.");
    if (finding->kind == LOSS_ASLEEP)
        return g_strdup("No Haskell thread could run: look for threadDelay, input and output, and "
                        "foreign calls that block.");
    if (finding->kind == LOSS_MISSING)
        return g_strdup("Record the scheduler's events too, with +RTS -l.");
    return NULL;
}

static void remark(const struct explanation *run, GPtrArray *notes)
{
    char *const verdicts[] = {blocking_verdict(run), sparks_verdict(run)};
    for (size_t i = 0; i < G_N_ELEMENTS(verdicts); i++)
        if (verdicts[i] != NULL)
            g_ptr_array_add(notes, verdicts[i]);
}

static bool detect(const struct process_metadata *process)
{
    const char *runtime = metadata_fact(process, "runtime");
    return runtime != NULL && g_ascii_strncasecmp(runtime, "ghc", 3) == 0;
}

static const char *unseen(const struct process_metadata *process)
{
    return (process->capabilities & CAN_SCHEDULING) != 0
               ? "An eventlog has no links between sparks, so it cannot show a dependency. Samples "
                 "of Haskell code have no callers, and have lines only with `ghc -g`."
               : "An eventlog has no source lines, no links between sparks and no CPU times, so it "
                 "cannot show a line, a dependency or a preempted thread.";
}

static const struct setting settings[] = {
    {FOR_CAUSE(GC), "GHCRTS+=-A4m"},
    {FOR_CAUSE(GC), "GHCRTS+=-A16m"},
    {FOR_CAUSE(GC), "GHCRTS+=-A64m"},
    {FOR_CAUSE(GC), "GHCRTS+=-A256m"},
    {FOR_CAUSE(GC), "GHCRTS+=-qg"},
    {FOR_CAUSE(GC), "GHCRTS+=-qn{half}"},
    {0},
};

const struct runtime ghc_runtime = {
    .name = "GHC",
    .detect = detect,
    .worker_noun = "capability",
    .how_to_scale = "link with -threaded and run with +RTS -N",
    .unseen = unseen,
    .own_threads_title = "Haskell threads",
    .how_to_size_sparks = "For the sizes of a Haskell program's sparks, run it with +RTS -lf.",
    .reason = reason,
    .advise = advise,
    .remark = remark,
    .settings = settings,
};
