/* Finds the events nearest to a place in a trace, reading only the chunks that may hold them. */
#ifndef ANALYZER_MODEL_NEARBY_H
#define ANALYZER_MODEL_NEARBY_H

#include "model/model.h"

/* Orders all the events of a trace, those of one instant too. */
struct place {
    int64_t time_ns;
    uint32_t chunk, index;
};

/* The place between the events before a time and those at it. */
static inline struct place place_before(int64_t time_ns)
{
    return (struct place){time_ns - 1, UINT32_MAX, UINT32_MAX};
}

static inline struct place place_after(int64_t time_ns)
{
    return (struct place){time_ns, UINT32_MAX, UINT32_MAX};
}

struct found_event {
    struct place place;
    uint32_t thread;
    ember_event event; /* a copy, which the array owns */
};

struct nearby {
    struct place from; /* itself left out */
    bool backwards;
    int64_t reach_ns; /* how far to look, or 0 for no limit */
    uint32_t limit;
    uint64_t types;                    /* see change_event_types() */
    const ember_thread_info *thread;   /* NULL for any */
    const ember_process_info *process; /* NULL for any */
    bool (*matches)(void *user, uint32_t thread, const ember_event *event); /* or NULL */
    void *user;
};

/* An array of found, the nearest first. */
GArray *nearby_events(ember_trace *trace, const struct nearby *query,
                      const struct progress *progress, GError **error);

/* Whether an event spawns or renames a task. If so, it gives the task's id and its new site. */
bool event_names_task(const ember_event *event, uint64_t *id, uint32_t *site);

/* Where a task of a process was spawned, and with which site. Without a spawn it is the trace's
 * start, and `site` is left as it was. */
struct place spawn_find(ember_trace *trace, uint32_t process, uint64_t id, uint32_t *site);

#endif
