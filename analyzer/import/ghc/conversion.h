/* What the parts of the conversion of an eventlog share. It takes three steps: process.c learns
 * what it can of the run, capability.c writes each capability as a thread, and process.c writes the
 * events that belong to no capability. */
#ifndef ANALYZER_IMPORT_GHC_CONVERSION_H
#define ANALYZER_IMPORT_GHC_CONVERSION_H

#include "base/progress.h"
#include "import/ghc/outside.h"
#include "import/ghc/spans.h"

enum { GHC_NEVER = -1 };

#define GHC_STAGE "Reading the eventlog"

/* From this time on, an OS thread serves that capability. */
struct posting {
    int64_t time_ns;
    uint32_t capability;
};

struct conversion {
    struct eventlog *log;
    struct builder *builder;
    uint32_t process;            /* its id in the builder */
    struct ghc_outside *outside; /* NULL for a log alone */
    struct labels labels;
    struct spans *spans;
    GString *text; /* for scratch */
    uint8_t look_ahead_buffer[CURSOR_BUFFER_BYTES];
    ember_event steps[EMBER_CHUNK_EVENTS]; /* of sparks, on their way to the builder */
    uint32_t step_count;

    /* From process_read_facts(). A time that the log does not tell is GHC_NEVER. */
    char *runtime, *command; /* or NULL */
    uint64_t pid, parent, wall_ns;
    int64_t main_begin_ns, main_end_ns;
    uint32_t main_capability; /* where the main thread is yet to be created, or GHC_NO_CAPABILITY */
    int64_t created_ns[GHC_MAX_CAPABILITIES];
    uint64_t census_count;
    GHashTable *postings; /* with `outside`: a GArray of posting, by the kernel's id of a thread */

    /* With `outside`, for os_threads.c. */
    struct os_threads *os_threads[GHC_MAX_CAPABILITIES];
    bool has_foreign_work;

    /* From capabilities_convert(). */
    uint32_t capability_count, most_gc_threads;
    bool has_threads, has_collections, has_spark_counts;
    GHashTable *managers;     /* the set of Haskell threads that wait for I/O and timers */
    int64_t last_creation_ns; /* of a Haskell thread */

    /* From both. */
    uint64_t event_count;
    int64_t end_ns;
};

void process_read_facts(struct conversion *conversion);
bool capabilities_convert(struct conversion *conversion, const struct progress *progress,
                          GError **error);
void process_convert(struct conversion *conversion);

/* Writes an event that means the same on a capability and on none, and ignores any other. */
void process_convert_shared(struct conversion *conversion, struct builder_thread *thread,
                            const struct ghc_event *event);

/* GHC_EMIT(thread, time_ns, MARK, [EMBER_F_MARK_TEXT].text = "x"): fields left out are 0. */
#define GHC_EMIT(thread, time, name, ...)                                                          \
    builder_add(thread,                                                                            \
                &(const ember_event){time, (const ember_value[EMBER_FIELDS_##name]){__VA_ARGS__},  \
                                     EMBER_EV_##name})

static inline void ghc_emit_bare(struct builder_thread *thread, int64_t time_ns,
                                 enum ember_event_type type)
{
    static const ember_value none[EMBER_MAX_FIELDS];
    builder_add(thread, &(const ember_event){time_ns, none, type});
}

#endif
