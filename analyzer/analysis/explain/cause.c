#include "analysis/explain/cause.h"

#include <glib.h>

static const struct {
    const char *name;
    enum loss_kind last_kind;
} causes[CAUSE_COUNT] = {
    [CAUSE_SERIAL] = {"serial", LOSS_SERIAL_UNTIL},
    [CAUSE_IMBALANCE] = {"imbalance", LOSS_UNEVEN_THREADS},
    [CAUSE_DEPENDENCY] = {"dependency", LOSS_LATE_SENDER},
    [CAUSE_BRAKING] = {"braking", LOSS_LATE_TAIL},
    [CAUSE_CONTENTION] = {"contention", LOSS_LOCK},
    [CAUSE_OVERHEAD] = {"overhead", LOSS_WAKING},
    [CAUSE_GC] = {"gc", LOSS_GC},
    [CAUSE_IO] = {"io", LOSS_ASLEEP},
    [CAUSE_PREEMPTED] = {"preempted", LOSS_PREEMPTED},
    [CAUSE_INFLATION] = {"inflation", LOSS_INFLATION},
    [CAUSE_TRACING] = {"tracing", LOSS_EVENTS},
    [CAUSE_UNKNOWN] = {"unknown", LOSS_MISSING},
};

enum cause cause_of(enum loss_kind kind)
{
    g_assert(kind != LOSS_NONE && kind < LOSS_KIND_COUNT);
    enum cause cause = CAUSE_SERIAL;
    while (cause < CAUSE_UNKNOWN && causes[cause].last_kind < kind)
        cause++;
    return cause;
}

const char *cause_name(enum cause cause)
{
    return causes[cause].name;
}
