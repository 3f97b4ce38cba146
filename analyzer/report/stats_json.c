#include "report/place.h"
#include "report/stats.h"
#include "report/unseen.h"

static void put_count(struct json *json, const char *key, int64_t count)
{
    if (count == UNKNOWN)
        json_null(json, key);
    else
        json_integer(json, key, count);
}

static void put_total(struct json *json, const char *key, const struct histogram *times)
{
    json_number(json, key, times->total / 1e9);
}

static void put_times(struct json *json, const struct histogram *times)
{
    json_count(json, "count", times->count);
    put_total(json, "total_s", times);
    json_seconds(json, "p50_s", histogram_percentile(times, 50));
    json_seconds(json, "p90_s", histogram_percentile(times, 90));
    json_seconds(json, "p99_s", histogram_percentile(times, 99));
    json_seconds(json, "max_s", times->max);
}

static void put_times_if_any(struct json *json, const char *key, const struct histogram *times)
{
    if (times->count == 0)
        return;
    json_object_begin(json, key);
    put_times(json, times);
    json_object_end(json);
}

static void put_spark_sizes(const struct summary *summary, struct json *json)
{
    if (summary->spark_times.count == 0)
        return;
    json_object_begin(json, "spark_sizes");
    put_times(json, &summary->spark_times);
    json_array_begin(json, "histogram");
    for (uint32_t i = 0; i < SUMMARY_SPARK_BINS; i++) {
        const struct summary_bin *bin = &summary->spark_bins[i];
        json_object_begin(json, NULL);
        json_seconds(json, "from_s", bin->from_ns);
        json_count(json, "count", bin->count);
        json_number(json, "total_s", bin->total_ns / 1e9);
        json_object_end(json);
    }
    json_array_end(json);
    json_object_end(json);
}

static void put_sparks(const struct summary *summary, struct json *json)
{
    if (!summary->has_sparks) {
        json_null(json, "sparks");
        return;
    }
    json_object_begin(json, "sparks");
    json_count(json, "created", summary->sparks.created);
    for (uint32_t fate = 0; fate < FATE_COUNT; fate++)
        json_count(json, fate_name(fate), summary->sparks.fates[fate]);
    if (!range_is_whole(&summary->model->range, summary->model->metadata->trace))
        json_count(json, "inherited", summary->sparks.inherited);
    json_object_end(json);
}

static void put_thread(const struct summary *summary, uint32_t index, struct json *json)
{
    const struct model_thread *thread = &summary->model->threads[index];
    const struct summary_thread *totals = &summary->threads[index];
    json_object_begin(json, NULL);
    json_count(json, "id", thread->info->id);
    json_count(json, "process",
               summary->model->metadata->processes[thread->info->process].info->id);
    json_text(json, "name", thread->name);
    for (uint32_t state = 0; state < STATE_COUNT; state++) {
        char key[32];
        g_snprintf(key, sizeof key, "%s_s", state_name(state));
        json_seconds(json, key, thread->state_ns[state]);
    }
    json_seconds(json, "cpu_s", totals->cpu_ns);
    json_seconds(json, "user_s", totals->usage.user_ns);
    json_seconds(json, "system_s", totals->usage.system_ns);
    put_count(json, "page_faults", totals->usage.page_faults);
    put_count(json, "voluntary_switches", totals->voluntary_switches);
    put_count(json, "involuntary_switches", totals->involuntary_switches);
    put_count(json, "tasks", summary->has_tasks ? (int64_t)thread->tasks : UNKNOWN);
    put_count(json, "steals", summary->has_tasks ? (int64_t)thread->steals : UNKNOWN);
    json_count(json, "lost_events", thread->lost_events);
    json_object_end(json);
}

static void put_place(const ember_trace *trace, uint32_t site, struct json *json)
{
    const ember_site_info *info = ember_trace_site(trace, site);
    json_text(json, "name", site != 0 ? info->name : NULL);
    json_text(json, "file", info->file[0] != '\0' ? info->file : NULL);
    put_count(json, "line", info->line != 0 ? (int64_t)info->line : UNKNOWN);
}

static void put_site(const ember_trace *trace, const struct summary_site *site, struct json *json)
{
    json_object_begin(json, NULL);
    put_place(trace, site->number, json);
    json_text(json, "kind", site->is_span ? "span" : "task");
    put_times(json, site->times);
    json_object_end(json);
}

static void put_processes(const struct summary *summary, struct json *json)
{
    const struct trace_metadata *metadata = summary->model->metadata;
    json_array_begin(json, "processes");
    for (uint32_t i = 0; i < metadata->process_count; i++) {
        const struct process_metadata *process = &metadata->processes[i];
        struct summary_process figures;
        if (!summary_process(summary, i, &figures))
            continue;
        json_object_begin(json, NULL);
        json_count(json, "process", process->info->id);
        put_count(json, "pid", process->pid != 0 ? add_capped(0, process->pid) : UNKNOWN);
        json_text(json, "command", process->command[0] != '\0' ? process->command : NULL);
        json_seconds(json, "elapsed_s", figures.elapsed_ns);
        json_seconds(json, "cpu_s", figures.usage.cpu_ns);
        json_seconds(json, "system_s", figures.usage.system_ns);
        put_count(json, "page_faults", figures.usage.page_faults);
        put_count(json, "status", figures.status);
        json_object_end(json);
    }
    json_array_end(json);
}

static void put_waits(const struct summary *summary, struct json *json)
{
    if (summary->wait_count == 0 && !metadata_can(summary->model->metadata, CAN_WAITS)) {
        json_null(json, "waits");
        return;
    }
    json_array_begin(json, "waits");
    for (uint32_t i = 0; i < summary->wait_count; i++) {
        const struct model_wait *row = &summary->waits[i];
        json_object_begin(json, NULL);
        json_text(json, "reason", ember_constant_name("REASON", row->reason));
        place_write_json(json, summary->model->metadata->trace, row->site);
        json_count(json, "count", row->count);
        json_seconds(json, "total_s", row->total_ns);
        json_seconds(json, "max_s", row->max_ns);
        json_object_end(json);
    }
    json_array_end(json);
}

static void put_blocked(const struct summary *summary, struct json *json)
{
    if (summary->blocked_count == 0)
        return;
    json_array_begin(json, "blocked");
    for (uint32_t i = 0; i < summary->blocked_count; i++) {
        const struct summary_blocked *row = &summary->blocked[i];
        json_object_begin(json, NULL);
        put_place(summary->model->metadata->trace, row->site, json);
        json_number(json, "running_s", row->running_ns / 1e9);
        json_number(json, "ready_s", row->ready_ns / 1e9);
        json_number(json, "blocked_s", summary_blocked_ns(row) / 1e9);
        json_object_begin(json, "by_reason_s");
        for (uint32_t reason = 0; reason < REASON_COUNT; reason++)
            if (row->blocked_ns[reason] > 0)
                json_number(json, ember_constant_name("REASON", reason),
                            row->blocked_ns[reason] / 1e9);
        json_object_end(json);
        json_object_end(json);
    }
    json_array_end(json);
}

static void put_heap(const struct summary_heap *heap, struct json *json)
{
    if (heap->allocated_bytes == UNKNOWN && heap->copied_bytes == UNKNOWN &&
        heap->max_residency_bytes == UNKNOWN && heap->max_size_bytes == UNKNOWN) {
        json_null(json, "heap");
        return;
    }
    json_object_begin(json, "heap");
    put_count(json, "allocated_bytes", heap->allocated_bytes);
    put_count(json, "copied_bytes", heap->copied_bytes);
    put_count(json, "max_residency_bytes", heap->max_residency_bytes);
    put_count(json, "max_slop_bytes", heap->max_slop_bytes);
    put_count(json, "max_size_bytes", heap->max_size_bytes);
    json_object_end(json);
}

static void put_generations(const struct summary *summary, struct json *json)
{
    json_array_begin(json, "generations");
    for (uint32_t i = 0; i < summary->generation_count; i++) {
        const struct summary_generation *generation = &summary->generations[i];
        json_object_begin(json, NULL);
        json_count(json, "collections", generation->collections);
        put_count(json, "parallel",
                  summary->heap.copied_bytes != UNKNOWN ? (int64_t)generation->parallel : UNKNOWN);
        put_total(json, "elapsed_s", &generation->pauses);
        json_seconds(json, "p50_pause_s", histogram_percentile(&generation->pauses, 50));
        json_seconds(json, "p90_pause_s", histogram_percentile(&generation->pauses, 90));
        json_seconds(json, "p99_pause_s", histogram_percentile(&generation->pauses, 99));
        json_seconds(json, "max_pause_s", generation->pauses.max);
        json_object_end(json);
    }
    json_array_end(json);
}

void stats_write_json(const struct summary *summary, struct json *json, const char *key)
{
    static const char *const phase_keys[PHASE_COUNT] = {"init_s", "mut_s", "gc_s", "exit_s"};
    const struct model *model = summary->model;
    json_object_begin(json, key);
    json_bool(json, "complete", summary->complete);
    json_count(json, "events", summary->events);
    json_count(json, "lost_events", model->lost_events);
    json_text(json, "scheduler", summary->scheduler);
    json_count(json, "cores", model->cores);
    json_seconds(json, "elapsed_s", summary->elapsed_ns);
    json_seconds(json, "cpu_s", summary->cpu_ns);
    for (uint32_t phase = 0; phase < PHASE_COUNT; phase++)
        json_seconds(json, phase_keys[phase], summary->phase_ns[phase]);
    json_seconds(json, "work_s", summary->work_ns);
    json_number(json, "work_balance", summary->work_balance);
    put_sparks(summary, json);
    put_spark_sizes(summary, json);
    put_heap(&summary->heap, json);
    if (summary->has_gc)
        put_generations(summary, json);
    put_times_if_any(json, "gc_stopping", &summary->stopping);
    put_times_if_any(json, "gc_concurrent", &summary->concurrent);
    put_times_if_any(json, "gc_syncs", &summary->concurrent_syncs);

    json_array_begin(json, "threads");
    for (uint32_t i = 0; i < model->thread_count; i++)
        if (model_thread_is_shown(model, i))
            put_thread(summary, i, json);
    json_array_end(json);
    json_array_begin(json, "sites");
    for (uint32_t i = 0; i < summary->site_count; i++)
        put_site(model->metadata->trace, &summary->sites[i], json);
    json_array_end(json);
    put_blocked(summary, json);
    put_processes(summary, json);
    put_waits(summary, json);
    g_autoptr(GArray) unseen = unseen_list(model->metadata);
    unseen_write_json(unseen, json);
    json_object_end(json);
}
