/* The Sparks panel, and the GC and heap panel. */
#include <math.h>

#include "runtimes/runtime.h"
#include "state/panels/parts.h"

void add_fates(struct sheet *sheet, const struct model_sparks *sparks)
{
    const double all = (double)MAX(sparks->created + sparks->inherited, 1);

    sheet_section(sheet, SECTION_TABLE, "Sparks", "lr", NULL);
    sheet_row(sheet, "created", units_count(sparks->created).text);
    if (sparks->inherited > 0)
        sheet_row(sheet, "created earlier", units_count(sparks->inherited).text);
    for (enum fate fate = 0; fate < FATE_COUNT; fate++) {
        struct sheet_row *row = sheet_row(
            sheet, fate == FATE_REMAINING ? "remaining" : colour_meaning(COLOUR_FATE + fate),
            units_count(sparks->fates[fate]).text);
        row->share = (double)sparks->fates[fate] / all;
        row->colour = COLOUR_FATE + fate;
    }
}

static void add_times(struct sheet *sheet, const char *title, const struct histogram *times)
{
    sheet_section(sheet, SECTION_TABLE, title, "lr", NULL);
    sheet_row(sheet, "total", units_time(times->total).text);
    sheet_row(sheet, "p50", known_time(histogram_percentile(times, 50)).text);
    sheet_row(sheet, "p90", known_time(histogram_percentile(times, 90)).text);
    sheet_row(sheet, "p99", known_time(histogram_percentile(times, 99)).text);
    sheet_row(sheet, "max", known_time(times->max).text);
}

static const char *how_to_size_sparks(const struct trace_metadata *metadata)
{
    for (const struct runtime *const *runtime = runtimes; *runtime != NULL; runtime++) {
        if ((*runtime)->how_to_size_sparks != NULL && runtime_is_used(*runtime, metadata))
            return (*runtime)->how_to_size_sparks;
    }
    return NULL;
}

struct sheet *make_sparks(const struct trace_metadata *metadata, const struct summary *summary)
{
    const char *hint = how_to_size_sparks(metadata);
    struct sheet *sheet = sheet_create();

    if (!summary->has_sparks) {
        sheet_note(sheet, "Sparks were not recorded.");
        return sheet;
    }
    add_fates(sheet, &summary->sparks);
    if (summary->spark_times.count > 0) {
        add_times(sheet, "Their sizes", &summary->spark_times);
        add_histogram(sheet, "Sparks by size", &summary->spark_times, "sparks", STATE_RUNNING);
    } else if (summary->sparks.created > 0 && hint != NULL) {
        sheet_note(sheet, hint);
    } else if (summary->site_count > 0) {
        sheet_note(sheet, "Their sizes are under Call sites, with a histogram for each.");
    }
    return sheet;
}

static void add_bytes(struct sheet *sheet, const char *name, int64_t bytes)
{
    if (bytes != UNKNOWN)
        sheet_row(sheet, name, units_bytes((double)bytes).text);
}

static void add_heap(struct sheet *sheet, const struct summary *summary)
{
    const struct summary_heap *heap = &summary->heap;

    if (heap->allocated_bytes == UNKNOWN && heap->max_size_bytes == UNKNOWN)
        return;
    sheet_section(sheet, SECTION_TABLE, "Heap", "lr", NULL);
    add_bytes(sheet, "allocated", heap->allocated_bytes);
    add_bytes(sheet, "copied in GC", heap->copied_bytes);
    add_bytes(sheet, "most live", heap->max_residency_bytes);
    add_bytes(sheet, "most slop", heap->max_slop_bytes);
    add_bytes(sheet, "largest size", heap->max_size_bytes);
    if (!isnan(summary->work_balance))
        sheet_row(sheet, "work balance", units_share(summary->work_balance).text);
}

static struct sheet_row *add_pauses(struct sheet *sheet, const char *name, uint64_t count,
                                    int64_t parallel, const struct histogram *times)
{
    const bool timed = times->count > 0;

    return sheet_row(sheet, name, units_count(count).text, known_count(parallel).text,
                     units_time(times->total).text,
                     known_time(timed ? histogram_percentile(times, 50) : UNKNOWN).text,
                     known_time(timed ? histogram_percentile(times, 99) : UNKNOWN).text,
                     known_time(timed ? times->max : UNKNOWN).text);
}

static void add_other_pauses(struct sheet *sheet, const char *name, const struct histogram *times)
{
    if (times->count > 0)
        add_pauses(sheet, name, times->count, UNKNOWN, times);
}

struct sheet *make_gc(const struct summary *summary)
{
    struct sheet *sheet = sheet_create();
    struct histogram all = {0};

    if (summary->generation_count == 0) {
        sheet_note(sheet, summary->has_gc ? "There was no collection here."
                                          : "Collections were not recorded.");
        add_heap(sheet, summary);
        return sheet;
    }
    sheet_section(sheet, SECTION_TABLE, "Collections", "lrrrrrr",
                  CELLS("", "count", "parallel", "elapsed", "p50", "p99", "max"));
    for (uint32_t i = 0; i < summary->generation_count; i++) {
        const struct summary_generation *generation = &summary->generations[i];
        const struct histogram *pauses = &generation->pauses;
        struct sheet_row *row = add_pauses(
            sheet, label_of("Gen %u", i).text, generation->collections,
            summary->heap.copied_bytes != UNKNOWN ? (int64_t)generation->parallel : UNKNOWN,
            pauses);
        if (pauses->count > 0)
            row->target = target_time(generation->longest_pause_at_ns,
                                      generation->longest_pause_at_ns + pauses->max, INDEX_NONE);
        histogram_merge(&all, pauses);
    }
    add_other_pauses(sheet, "stopping the world", &summary->stopping);
    add_other_pauses(sheet, "concurrent marking", &summary->concurrent);
    add_other_pauses(sheet, "its pauses", &summary->concurrent_syncs);
    add_heap(sheet, summary);
    if (all.count > 0)
        add_histogram(sheet, "Pauses", &all, "pauses", STATE_GC);
    histogram_finish(&all);
    return sheet;
}
