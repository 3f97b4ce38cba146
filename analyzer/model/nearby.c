#include "model/nearby.h"

struct candidate {
    int64_t distance_ns;
    uint32_t chunk;
};

static int64_t distance_to(const struct nearby *query, int64_t time_ns)
{
    return query->backwards ? query->from.time_ns - time_ns : time_ns - query->from.time_ns;
}

/* Whether the search comes to `a` before `b`. */
static bool comes_first(const struct nearby *query, const struct place *a, const struct place *b)
{
    const struct place *early = query->backwards ? b : a, *late = query->backwards ? a : b;
    if (early->time_ns != late->time_ns)
        return early->time_ns < late->time_ns;
    return early->chunk != late->chunk ? early->chunk < late->chunk : early->index < late->index;
}

static GArray *list_candidates(const ember_trace *trace, const struct nearby *query)
{
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));

    for (uint32_t i = 0; i < ember_trace_describe(trace)->chunk_count; i++) {
        const ember_chunk_info *chunk = ember_trace_chunk(trace, i);
        const ember_thread_info *thread = ember_trace_thread(trace, chunk->thread);
        const int64_t begin_ns = distance_to(query, chunk->begin_ns);
        const int64_t end_ns = distance_to(query, chunk->end_ns);
        const struct candidate candidate = {MIN(begin_ns, end_ns), i};

        if ((chunk->types & query->types) != 0 && MAX(begin_ns, end_ns) >= 0 &&
            (query->reach_ns == 0 || candidate.distance_ns <= query->reach_ns) &&
            (query->thread == NULL || query->thread == thread) &&
            (query->process == NULL ||
             query->process == ember_trace_process(trace, thread->process)))
            g_array_append_val(candidates, candidate);
    }
    g_array_sort(candidates, by_leading_int64);
    return candidates;
}

static ember_event copy_event(const ember_event *event)
{
    const ember_event_spec *spec = ember_event_describe(event->type);
    ember_value *field = g_memdup2(event->field, spec->field_count * sizeof *field);

    for (uint32_t i = 0; i < spec->field_count; i++) {
        if (spec->fields[i].kind == EMBER_KIND_TEXT)
            field[i].text = g_strdup(field[i].text);
    }
    return (ember_event){event->time_ns, field, event->type};
}

static void found_clear(void *data)
{
    const ember_event *event = &((struct found_event *)data)->event;
    const ember_event_spec *spec = ember_event_describe(event->type);

    for (uint32_t i = 0; i < spec->field_count; i++) {
        if (spec->fields[i].kind == EMBER_KIND_TEXT)
            g_free((char *)event->field[i].text);
    }
    g_free((ember_value *)event->field);
}

static void search_batch(const struct nearby *query, const ember_batch *batch, uint32_t thread,
                         GArray *found)
{
    for (uint32_t step = 0; step < batch->event_count; step++) {
        const uint32_t index = query->backwards ? batch->event_count - 1 - step : step;
        const ember_event *event = &batch->events[index];
        const struct place place = {event->time_ns, batch->chunk, index};

        if ((EMBER_TYPE_BIT(event->type) & query->types) == 0 ||
            !comes_first(query, &query->from, &place) ||
            (query->reach_ns != 0 && distance_to(query, place.time_ns) > query->reach_ns))
            continue;
        guint at = found->len;
        while (at > 0 &&
               comes_first(query, &place, &g_array_index(found, struct found_event, at - 1).place))
            at--;
        if (at == query->limit ||
            (query->matches != NULL && !query->matches(query->user, thread, event)))
            continue;
        const struct found_event one = {place, thread, copy_event(event)};
        g_array_insert_val(found, at, one);
        g_array_set_size(found, MIN(found->len, query->limit));
    }
}

GArray *nearby_events(ember_trace *trace, const struct nearby *query,
                      const struct progress *progress, GError **error)
{
    g_autoptr(GArray) candidates = list_candidates(trace, query);
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct found_event));
    g_autoptr(ember_batch) batch = ember_batch_create();
    ember_error failure = {.message = "out of memory"};

    g_array_set_clear_func(found, found_clear);
    for (guint i = 0; i < candidates->len; i++) {
        const struct candidate *next = &g_array_index(candidates, struct candidate, i);
        if (found->len == query->limit &&
            next->distance_ns >
                distance_to(query,
                            g_array_index(found, struct found_event, found->len - 1).place.time_ns))
            break;
        if (!progress_report(progress, "searching", (double)i / candidates->len, error))
            return NULL;
        if (batch == NULL || !ember_trace_read(trace, next->chunk, batch, &failure)) {
            error_set(error, ERROR_FAILED, "%s", failure.message);
            return NULL;
        }
        search_batch(query, batch, ember_trace_chunk(trace, next->chunk)->thread, found);
    }
    return g_steal_pointer(&found);
}

bool event_names_task(const ember_event *event, uint64_t *id, uint32_t *site)
{
    if (event->type != EMBER_EV_TASK_SPAWN && event->type != EMBER_EV_TASK_NAME)
        return false;
    *id = event->field[EMBER_F_TASK_SPAWN_TASK].u; /* the two events start alike */
    *site = (uint32_t)event->field[EMBER_F_TASK_SPAWN_SITE].u;
    return true;
}

struct place spawn_find(ember_trace *trace, uint32_t process, uint64_t id, uint32_t *site)
{
    g_autoptr(ember_batch) batch = ember_batch_create();
    ember_error ignored; /* the model will meet the same error, and report it */
    for (uint32_t chunk = 0; batch != NULL && chunk < ember_trace_describe(trace)->chunk_count;
         chunk++) {
        const ember_chunk_info *info = ember_trace_chunk(trace, chunk);
        if (!chunk_may_spawn(info, id) ||
            ember_trace_thread(trace, info->thread)->process != process ||
            !ember_trace_read(trace, chunk, batch, &ignored))
            continue;
        for (uint32_t i = 0; i < batch->event_count; i++) {
            const ember_event *event = &batch->events[i];
            if (event->type == EMBER_EV_TASK_SPAWN &&
                event->field[EMBER_F_TASK_SPAWN_TASK].u == id) {
                *site = (uint32_t)event->field[EMBER_F_TASK_SPAWN_SITE].u;
                return (struct place){event->time_ns, chunk, i};
            }
        }
    }
    return (struct place){0};
}
