#include "model/capabilities.h"

#include <string.h>

#include "model/metadata.h"

#define EDGE_TYPES                                                                                 \
    (EMBER_BIT(TASK_JOIN) | EMBER_BIT(TASK_SYNC) | EMBER_BIT(AWAIT) | EMBER_BIT(TASK_DEPEND) |     \
     EMBER_BIT(TASK_ACCESS))

/* In the order of the bits. An event that only a capable recorder writes is `proof`: it stands in
 * for a declaration that fell outside the recorded window. */
static const struct {
    const char *word;
    uint64_t proof;
    uint64_t event_class; /* the capability is lost if this class was not recorded */
} capabilities[] = {
    {"scheduling",
     EMBER_BIT(CPU_LEAVE) | EMBER_BIT(CPU_ENTER) | EMBER_BIT(CPU_TOTALS) | EMBER_BIT(CPU_SHARE),
     EMBER_CLASS_SCHED},
    {"waits", EMBER_BIT(WAIT_BEGIN), EMBER_CLASS_WAITS},
    {"wakeups", EMBER_BIT(AWAIT), EMBER_CLASS_TASKS},
    {"edges", 0, EMBER_CLASS_TASKS},
    {"idling", EMBER_BIT(IDLE_BEGIN), EMBER_CLASS_IDLE},
    {"regions", EMBER_BIT(REGION_BEGIN), EMBER_CLASS_TASKS},
    {"messages", EMBER_BIT(CLOCK_SYNC), 0},
    {"collections", EMBER_BIT(GC_BEGIN), EMBER_CLASS_GC},
    {"gc_rendezvous", EMBER_BIT(GC_REQUEST), EMBER_CLASS_GC},
    {"sparks", EMBER_BIT(SPARK_TOTALS), EMBER_CLASS_TASKS},
    {"lines", 0, 0},
    {"sampled_waits", 0, EMBER_CLASS_SAMPLES},
};

/* In the order of the bits. */
static const uint64_t content_types[] = {
    EMBER_BIT(TASK_SPAWN),
    EMBER_BIT(WAIT_BEGIN) | EMBER_BIT(IDLE_BEGIN),
    EMBER_BIT(TASK_DEPEND) | EMBER_BIT(TASK_ACCESS),
    EMBER_BIT(TASK_SUSPEND),
    EMBER_BIT(LOOP_CHUNK),
};

static uint32_t declared_capabilities(const struct process_metadata *process)
{
    uint32_t declared = 0;
    for (uint32_t i = 0; i < process->facts->len; i++) {
        const struct process_fact *fact = &g_array_index(process->facts, struct process_fact, i);
        if (strcmp(fact->key, "capabilities") != 0)
            continue;
        g_auto(GStrv) words = g_strsplit(fact->value, " ", -1);
        for (uint32_t bit = 0; bit < G_N_ELEMENTS(capabilities); bit++)
            if (g_strv_contains((const char *const *)words, capabilities[bit].word))
                declared |= 1U << bit;
    }
    return declared;
}

/* The first release declared nothing, and a text trace need not. This is the only place that
 * guesses who made a trace. */
static uint32_t format_1_capabilities(const struct process_metadata *process)
{
    const uint64_t types = process->info->types;
    const char *runtime = metadata_fact(process, "runtime");
    const bool is_eventlog = runtime != NULL && g_ascii_strncasecmp(runtime, "ghc", 3) == 0;
    /* Sparks without ids hide who needed each piece of work, as do tasks that only wake others. */
    const bool hides_edges = (types & (EMBER_BIT(SPARK_TOTALS) | EMBER_BIT(SPARK_STEP))) != 0 ||
                             ((types & EMBER_BIT(TASK_WAKE)) != 0 && (types & EDGE_TYPES) == 0);
    const bool counts_sparks = g_strcmp0(metadata_fact(process, "sparks"), "not counted") != 0;
    return CAN_WAITS | CAN_COLLECTIONS | (is_eventlog ? 0 : CAN_LINES) |
           (is_eventlog || hides_edges ? 0 : CAN_EDGES) | (counts_sparks ? CAN_SPARKS : 0) |
           (process->rank >= 0 || process->job_ranks > 0 ? CAN_MESSAGES : 0);
}

void capabilities_find(struct process_metadata *process)
{
    const uint64_t types = process->info->types;
    process->capabilities = metadata_fact(process, "capabilities") != NULL
                                ? declared_capabilities(process)
                                : format_1_capabilities(process);
    for (uint32_t bit = 0; bit < G_N_ELEMENTS(capabilities); bit++) {
        if ((types & capabilities[bit].proof) != 0)
            process->capabilities |= 1U << bit;
        else if ((process->omitted & capabilities[bit].event_class) != 0)
            process->capabilities &= ~(1U << bit);
    }
    for (uint32_t bit = 0; bit < G_N_ELEMENTS(content_types); bit++)
        if ((types & content_types[bit]) != 0)
            process->contents |= 1U << bit;
}

bool metadata_can(const struct trace_metadata *metadata, uint32_t wanted)
{
    return (metadata->capabilities & wanted) != 0;
}

bool metadata_holds(const struct trace_metadata *metadata, uint32_t contents)
{
    return (metadata->contents & contents) != 0;
}

bool metadata_hides_collections(const struct trace_metadata *metadata)
{
    for (uint32_t i = 0; i < metadata->process_count; i++)
        if (metadata_fact(&metadata->processes[i], "collector") != NULL)
            return !metadata_can(metadata, CAN_COLLECTIONS);
    return false;
}
