#include "export/scan.h"

#include "model/walk.h"

struct scan {
    const ember_trace *trace;
    uint64_t types;
    int64_t from_ns, to_ns;
    scan_visitor *visit;
    void *user;
};

static bool scan_chunk(void *user, const struct walk_run *run, GError **error)
{
    (void)error;
    const struct scan *scan = user;
    const uint32_t process = ember_trace_thread(scan->trace, run->thread)->process;
    int64_t now_ns = ember_trace_chunk(scan->trace, run->batch->chunk)->begin_ns;
    for (uint32_t i = run->first; i < run->end; i++) {
        const ember_event *event = &run->batch->events[i];
        now_ns = MAX(now_ns, event->time_ns);
        if ((scan->types & EMBER_TYPE_BIT(event->type)) != 0 && now_ns >= scan->from_ns &&
            now_ns <= scan->to_ns)
            scan->visit(scan->user, run->thread, process,
                        &(ember_event){now_ns, event->field, event->type});
    }
    return true;
}

bool scan_events(const struct export_job *job, uint64_t types, int64_t from_ns, int64_t to_ns,
                 scan_visitor *visit, void *user, GError **error)
{
    ember_trace *trace = job->metadata->trace;
    struct scan scan = {trace, types, from_ns, to_ns, visit, user};
    g_autoptr(GArray) chunks = walk_select(trace, types, from_ns, to_ns);
    return walk(trace, chunks, WALK_BY_CHUNK, scan_chunk, &scan, job->progress, error);
}
