/* What a trace cannot tell, and how to record so that it can. */
#include "analysis/explain/wording.h"
#include "base/escape.h"
#include "base/units.h"

/* Asking a runtime for the next chunk takes tens of nanoseconds, and more under contention. */
enum { SMALL_CHUNK_NS = 1000 };

static void note(GPtrArray *notes, const char *format, ...) G_GNUC_PRINTF(2, 3);

static void note(GPtrArray *notes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (g_ptr_array_find_with_equal_func(notes, text, g_str_equal, NULL))
        g_free(text);
    else
        g_ptr_array_add(notes, text);
}

static void note_gaps(GPtrArray *notes, const struct model *model)
{
    if (model->lost_events > 0)
        note(notes,
             "%s events were lost, so the shares are lower bounds. To lose none, record with "
             "EMBERLINE_WHEN_FULL=wait.",
             units_count(model->lost_events).text);
    if (model->metadata->missing_ranks > 0)
        note(notes,
             "Ranks of the job that have no trace here: %s. Waits for messages are unknown, as "
             "those ranks may have caused them. Name every rank's trace.",
             units_count(model->metadata->missing_ranks).text);
    else if (!metadata_is_intact(model->metadata))
        note(notes, "The trace is cut off or damaged. The figures are for the part that is there, "
                    "and lower bounds for the whole run.");

    uint64_t omitted = 0;
    for (uint32_t i = 0; i < model->metadata->process_count; i++)
        omitted |= model->metadata->processes[i].omitted;
    if (omitted & (EMBER_CLASS_TASKS | EMBER_CLASS_WAITS | EMBER_CLASS_IDLE | EMBER_CLASS_GC))
        note(notes, "Some classes of event were not recorded, so time that was lost may show as "
                    "work. Record with all of them.");
}

/* The sources' own notes, such as that a program was built without -g. */
static void note_facts(GPtrArray *notes, const struct trace_metadata *metadata)
{
    enum { MOST_NOTES = 12 };
    for (uint32_t p = 0; p < metadata->process_count; p++) {
        const GArray *facts = metadata->processes[p].facts;
        for (uint32_t i = 0; i < facts->len && notes->len < MOST_NOTES; i++) {
            const struct process_fact *fact = &g_array_index(facts, struct process_fact, i);
            if (strcmp(fact->key, "note") == 0) {
                g_autofree char *text = escape_for_display(fact->value);
                note(notes, "%s", text);
            }
        }
    }
}

static void note_cores(GPtrArray *notes, const struct setting *setting)
{
    const struct trace_metadata *metadata = setting->summary->model->metadata;
    const uint64_t types = ember_trace_describe(metadata->trace)->types;
    if (setting->cores > 1)
        return;
    if (setting->dialect == DIALECT_HASKELL)
        note(notes, "The run had one capability. To see how it scales, link with -threaded and run "
                    "with +RTS -N.");
    else if (types & EMBER_BIT(TASK_SPAWN))
        note(
            notes,
            "The run used one core. `emberline graph --predict 2,4,8` tells what more would gain.");
    else
        note(notes, "The run used one core, so it shows nothing of how the program scales.");
}

static void note_blind_spots(GPtrArray *notes, const struct setting *setting,
                             const struct explanation *so_far)
{
    const uint64_t types = ember_trace_describe(setting->ledger->trace)->types;

    if (setting->dialect == DIALECT_HASKELL) {
        note(notes, "An eventlog has no source lines, no links between sparks and no CPU times, so "
                    "it cannot show a line, a dependency or a preempted thread.");
        return;
    }
    if (!(types & SCHEDULER_TYPES))
        note(notes, "The trace does not say when threads had a CPU, so time that they were "
                    "preempted or asleep may show as work. `emberline record` records it.");
    if (setting->cores == 1)
        return;
    if (!(types & (EMBER_BIT(TASK_SPAWN) | EMBER_BIT(WAIT_BEGIN) | EMBER_BIT(IDLE_BEGIN))))
        note(notes, "No task or wait was recorded. A thread that spins in a loop of the program's "
                    "own looks like work: mark such loops with ember_wait_begin().");
    if (!so_far->has_baseline)
        note(notes, "One run cannot show work that slows down beside other threads, as with false "
                    "sharing. Record a run on one thread too, and give it with --baseline.");
}

static void note_small_chunks(GPtrArray *notes, const struct setting *setting)
{
    struct ledger *ledger = setting->ledger;
    if (!(ember_trace_describe(ledger->trace)->types & EMBER_BIT(LOOP_CHUNK)))
        return;
    for (uint32_t site = 0; site < ledger->work->len; site++) {
        const double work_ns = *ledger_work(ledger, site);
        if (work_ns > 0.25 * setting->cores * (double)setting->elapsed_ns &&
            work_ns < SMALL_CHUNK_NS * (double)*ledger_pieces(ledger, site))
            note(notes,
                 "Much of the work comes in pieces of under 1us. The runtime's time to hand out a "
                 "loop's chunk shows as work, so larger chunks may gain more than it seems.");
    }
}

static void note_spawn_cost(GPtrArray *notes, const struct trace_metadata *metadata,
                            const struct explanation *so_far)
{
    if (so_far->losses[CAUSE_OVERHEAD] < 0.01 ||
        metadata->processes[0].cost_ps[EMBER_COST_SPAWN] != 0)
        return;
    const double cost_ns = spawn_cost_ns(metadata, 0);
    if (cost_ns > 0)
        note(notes,
             "The runtime does not say what a spawn costs. It is taken to be %s, from the shorter "
             "gaps that follow one.",
             units_time(cost_ns).text);
}

static bool is_advised(const struct explanation *explanation, const char *advice)
{
    for (uint32_t i = 0; i < explanation->findings->len; i++) {
        if (strcmp(g_array_index(explanation->findings, struct finding, i).advice, advice) == 0)
            return true;
    }
    return false;
}

void notes_add(GPtrArray *notes, const struct setting *setting, const struct explanation *so_far)
{
    const struct model *model = setting->summary->model;
    note_gaps(notes, model);
    if (setting->elapsed_ns == 0)
        return;
    char *const verdicts[] = {blocking_verdict(setting), sparks_verdict(setting)};
    for (size_t i = 0; i < G_N_ELEMENTS(verdicts); i++) {
        if (verdicts[i] != NULL && !is_advised(so_far, verdicts[i]))
            note(notes, "%s", verdicts[i]);
        g_free(verdicts[i]);
    }
    if (setting->graph != NULL && setting->graph->cycles + setting->graph->unknown_edges > 0)
        note(notes, "%s edges close a cycle or name an unknown task, and were left out.",
             units_count(setting->graph->cycles + setting->graph->unknown_edges).text);
    note_cores(notes, setting);
    note_small_chunks(notes, setting);
    note_spawn_cost(notes, model->metadata, so_far);
    note_facts(notes, model->metadata);
    note_blind_spots(notes, setting, so_far);
}
