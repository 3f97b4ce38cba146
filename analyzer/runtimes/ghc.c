/* GHC's runtime. It writes an eventlog of its own, which import/ghc converts. */
#include "base/escape.h"
#include "base/units.h"
#include "runtimes/ghc/launch.h"

enum {
    /* A handful of sparks that fizzle is how `par` is meant to work. */
    FEW_SPARKS = 20,
    SMALL_SPARK_NS = 50000,
    /* With more to each core, a tail after the sparks is not a matter of their sizes. */
    MANY_SPARKS_A_CORE = 10,
};

/* Copying is spread so unevenly that the other collecting threads only wait. */
#define POOR_BALANCE 0.5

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

static char *gc_advice(const struct summary *summary)
{
    if (summary->stopping.total > (double)summary->phase_ns[PHASE_GC])
        return g_strdup("Most of it is capabilities waiting for each other to stop, as when they "
                        "outnumber the free CPUs. Use a smaller -N, collect on fewer threads (-qn) "
                        "or on one (-qg), and collect less often (-A64m).");

    double young_ns = 0, all_ns = 0;
    for (uint32_t i = 0; i < summary->generation_count; i++) {
        young_ns += i == 0 ? summary->generations[i].pauses.total : 0;
        all_ns += summary->generations[i].pauses.total;
    }
    GString *text = g_string_new(
        young_ns * 2 >= all_ns ? "Most of it is minor collections: give each capability a larger "
                                 "nursery, as with +RTS -A64m, or allocate less."
                               : "Most of it is major collections: keep less data alive, or let "
                                 "the heap grow further between them, as with +RTS -F4 or -H.");
    if (summary->work_balance < POOR_BALANCE)
        g_string_append(text, " Few threads do the copying, so use fewer, with -qn.");
    return g_string_free(text, FALSE);
}

static char *idle_advice(const struct explanation *run, enum cause cause)
{
    const struct model_sparks *sparks = &run->summary->sparks;
    char *verdict = blocking_verdict(run);
    if (verdict != NULL || (verdict = sparks_verdict(run)) != NULL)
        return verdict;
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

static char *advise(const struct explanation *run, const struct finding *finding)
{
    const enum cause cause = finding->cause;
    if (cause == CAUSE_GC)
        return gc_advice(run->summary);
    if (cause == CAUSE_SERIAL || cause == CAUSE_IMBALANCE || cause == CAUSE_BRAKING)
        return idle_advice(run, cause);
    if (cause == CAUSE_OVERHEAD && finding->kind != LOSS_START_AND_EXIT)
        return g_strdup(
            "Threads are slow to start or resume. Give each more to do between its waits, use "
            "no more capabilities than CPUs, and collect less often with +RTS -A64m.");
    if (finding->kind == LOSS_ASLEEP)
        return g_strdup("No Haskell thread could run: look for threadDelay, input and output, and "
                        "long foreign calls.");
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

const struct runtime ghc_runtime = {
    .name = "GHC",
    .detect = detect,
    .launch = ghc_launch_create,
    .worker_noun = "capability",
    .how_to_scale = "link with -threaded and run with +RTS -N",
    .unseen = "An eventlog has no source lines, no links between sparks and no CPU times, so it "
              "cannot show a line, a dependency or a preempted thread.",
    .own_threads_title = "Haskell threads",
    .how_to_size_sparks = "For the sizes of a Haskell program's sparks, run it with +RTS -lf.",
    .advise = advise,
    .remark = remark,
};
