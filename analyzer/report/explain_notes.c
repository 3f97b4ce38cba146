/* The notes under an explanation: what the trace cannot show, and remarks on the run. */
#include "base/units.h"
#include "model/stacks.h"
#include "report/explain.h"
#include "report/failure.h"
#include "report/hidden.h"
#include "report/unseen.h"
#include "runtimes/runtime.h"

/* With less overhead than this, it does not matter how a spawn's cost was found. */
#define LEAST_OVERHEAD_SHARE 0.01

/* With less than this, the recorder does not warp a run. */
#define LEAST_RECORDER_SHARE 0.05

/* Fewer samples than this, in all, could miss a fault of any size. */
enum { LEAST_SAMPLES = 10 };

/* Whether the run had several cores, and code that a user could mark or run on one thread. */
static bool is_parallel_native(const struct explanation *explanation)
{
    return explanation->elapsed_ns > 0 && explanation->cores > 1 &&
           metadata_can(explanation->metadata, CAN_LINES);
}

/* Whether a finding that samples would have given code has none, or none with a line. */
static bool lacks_code(const struct finding *finding, bool *lacks_lines)
{
    *lacks_lines = finding->code_count > 0 && finding->code[0].place.line == 0;
    return finding->code_count == 0 &&
           (finding->cause <= CAUSE_BRAKING || finding->cause == CAUSE_CONTENTION);
}

static void add_unseen_code(GArray *unseen, const struct explanation *explanation)
{
    const uint64_t count = explanation->samples->running_count;
    bool lacks_lines = false;
    const bool wants_code =
        explanation->findings->len > 0 &&
        lacks_code(&g_array_index(explanation->findings, struct finding, 0), &lacks_lines);
    g_autofree char *sources = sampling_describe(explanation->metadata).sources;
    if (sources == NULL && count == 0)
        unseen_list_add(unseen,
                        "The trace has no stack samples, so it does not show which code ran, or "
                        "whether that was only spinning.",
                        "`emberline record` takes them, unless --samples is off.", false);
    else if (count < LEAST_SAMPLES || (wants_code && count < 10 * LEAST_SAMPLES))
        unseen_list_add(unseen, "There are too few stack samples to tell which code ran.",
                        "Run for longer, or raise the rate with --samples.", false);
    else if (lacks_lines)
        unseen_list_add(unseen, "The code that ran has no source lines.",
                        "Build it with -g, or install its debug symbols.", false);
}

GArray *explain_unseen(const struct explanation *explanation)
{
    GArray *unseen = unseen_list(explanation->metadata);
    if (is_parallel_native(explanation))
        add_unseen_code(unseen, explanation);
    hidden_add_unseen(unseen, explanation);
    return unseen;
}

static void note_unseen(GPtrArray *notes, const GArray *list, bool missing)
{
    for (uint32_t i = 0; i < list->len; i++)
        if (g_array_index(list, struct unseen, i).missing == missing)
            g_ptr_array_add(notes, unseen_text(&g_array_index(list, struct unseen, i)));
}

/* A remark that is already some finding's advice is not repeated. */
static void note_runtimes(GPtrArray *notes, const struct explanation *explanation)
{
    const uint32_t before = notes->len;
    for (const struct runtime *const *runtime = runtimes; *runtime != NULL; runtime++)
        if ((*runtime)->remark != NULL && runtime_is_used(*runtime, explanation->metadata))
            (*runtime)->remark(explanation, notes);
    for (uint32_t i = 0; i < explanation->findings->len && notes->len > before; i++) {
        g_autofree char *advice =
            finding_advice(explanation, &g_array_index(explanation->findings, struct finding, i));
        guint index = 0;
        if (g_ptr_array_find_with_equal_func(notes, advice, g_str_equal, &index))
            g_ptr_array_remove_index(notes, index);
    }
}

static char *one_core_note(const struct trace_metadata *metadata)
{
    for (const struct runtime *const *runtime = runtimes; *runtime != NULL; runtime++) {
        const char *noun = (*runtime)->worker_noun != NULL ? (*runtime)->worker_noun : "worker";
        if ((*runtime)->how_to_scale != NULL && runtime_is_used(*runtime, metadata))
            return g_strdup_printf("The run had one %s. To see how it scales, %s.", noun,
                                   (*runtime)->how_to_scale);
    }
    return g_strdup(
        metadata_holds(metadata, HOLDS_TASKS)
            ? "The run used one core. `emberline graph --predict 2,4,8` tells what more would gain."
            : "The run used one core, so it shows nothing of how the program scales.");
}

static void note_analysis(GPtrArray *notes, const struct explanation *explanation)
{
    const struct trace_metadata *metadata = explanation->metadata;
    note_runtimes(notes, explanation);
    if (explanation->ignored_edges > 0)
        g_ptr_array_add(
            notes,
            g_strdup_printf("%s edges close a cycle or name an unknown task, and were left out.",
                            units_count(explanation->ignored_edges).text));
    if (explanation->cores == 1)
        g_ptr_array_add(notes, one_core_note(metadata));
    const uint32_t cpus = explanation->summary->model->cpus;
    if (cpus > explanation->cores)
        g_ptr_array_add(
            notes, g_strdup_printf(
                       "The run could use %u CPUs, and had no threads for %u of them. Those are "
                       "not counted as lost.",
                       cpus, cpus - explanation->cores));
    const double recorder_share = explanation->recorder_ns / explanation_capacity_ns(explanation);
    if (recorder_share >= LEAST_RECORDER_SHARE)
        g_ptr_array_add(notes,
                        g_strdup_printf("The recorder itself took %s of the cores' time. Its cost "
                                        "grows with the number of processes and threads, and "
                                        "shrinks with a lower --samples or a CPU to spare.",
                                        units_share(recorder_share).text));
    if (explanation->fine_chunks)
        g_ptr_array_add(notes, g_strdup("Much of the work comes in pieces of under 1us. The "
                                        "runtime's time to hand out a loop's chunk shows as work, "
                                        "so larger chunks may gain more than it seems."));
    if (explanation->losses[CAUSE_OVERHEAD] >= LEAST_OVERHEAD_SHARE &&
        explanation->estimated_spawn_ns > 0)
        g_ptr_array_add(notes,
                        g_strdup_printf("The runtime does not say what a spawn costs. It is taken "
                                        "to be %s, from the shorter gaps that follow one.",
                                        units_time(explanation->estimated_spawn_ns).text));
}

GPtrArray *explain_notes(const struct explanation *explanation)
{
    GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) unseen = explain_unseen(explanation);
    char *crash = failure_of_children(explanation->metadata);
    if (crash != NULL)
        g_ptr_array_add(notes, crash);
    note_unseen(notes, unseen, true);
    if (explanation->elapsed_ns > 0)
        note_analysis(notes, explanation);
    note_unseen(notes, unseen, false);
    if (is_parallel_native(explanation) && !explanation->has_baseline)
        g_ptr_array_add(notes, g_strdup("One run cannot show work that slows down beside other "
                                        "threads, as when memory is the limit. Record a run on one "
                                        "thread too, and give it with --baseline."));
    return notes;
}
