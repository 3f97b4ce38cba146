#include "report/unseen.h"

#include "base/escape.h"
#include "base/units.h"
#include "report/layout.h"
#include "runtimes/runtime.h"

void unseen_list_add(GArray *list, const char *what, const char *advice, bool missing)
{
    struct unseen added = {escape_for_display(what),
                           advice != NULL ? escape_for_display(advice) : NULL, missing};
    for (uint32_t i = 0; i < list->len; i++) {
        const struct unseen *other = &g_array_index(list, struct unseen, i);
        if (strcmp(other->what, added.what) == 0 && g_strcmp0(other->advice, added.advice) == 0) {
            g_free(added.what);
            g_free(added.advice);
            return;
        }
    }
    g_array_append_val(list, added);
}

static void add_recorded(GArray *list, const struct trace_metadata *metadata, bool missing)
{
    for (uint32_t i = 0; i < metadata->unseen.kept->len; i++) {
        const struct unseen *unseen = &g_array_index(metadata->unseen.kept, struct unseen, i);
        if (unseen->missing == missing)
            unseen_list_add(list, unseen->what, unseen->advice, missing);
    }
}

static void add_missing(GArray *list, const struct trace_metadata *metadata)
{
    add_recorded(list, metadata, true);
    if (metadata->lost_events > 0) {
        g_autofree char *what =
            g_strdup_printf("In all, %s events were lost, so the figures are lower bounds.",
                            units_count(metadata->lost_events).text);
        /* In a repaired trace, it may be the damage that lost them. */
        bool repaired = false;
        for (uint32_t i = 0; i < metadata->process_count; i++)
            repaired |= metadata->processes[i].info->repaired;
        unseen_list_add(list, what,
                        repaired ? NULL : "To lose none, record with EMBERLINE_WHEN_FULL=wait.",
                        true);
    } else if (metadata->has_gaps && !metadata->unseen.any_missing) {
        unseen_list_add(list, "For part of the run, the trace does not say what a thread did.",
                        NULL, true);
    }
    if (metadata->missing_ranks > 0) {
        g_autofree char *what = g_strdup_printf("The trace lacks %s. Waits for messages are "
                                                "unknown, as a missing rank may have caused them.",
                                                metadata->missing_ranks_text);
        unseen_list_add(list, what, "Name every rank's trace.", true);
    }
    if (!metadata_is_undamaged(metadata)) {
        unseen_list_add(list,
                        "The trace is cut off or damaged. The figures are for the part that is "
                        "there, and lower bounds for the whole run.",
                        NULL, true);
    }
}

/* A runtime's own sentence speaks for its processes. */
static void add_blind_spots(GArray *list, const struct trace_metadata *metadata)
{
    bool all_spoken_for = true;
    for (uint32_t i = 0; i < metadata->process_count; i++) {
        bool spoken_for = false;
        for (const struct runtime *const *runtime = runtimes; *runtime != NULL; runtime++) {
            const struct process_metadata *process = &metadata->processes[i];
            const char *what = (*runtime)->unseen != NULL && (*runtime)->detect(process)
                                   ? (*runtime)->unseen(process)
                                   : NULL;
            if (what != NULL) {
                unseen_list_add(list, what, NULL, false);
                spoken_for = true;
            }
        }
        all_spoken_for &= spoken_for;
    }
    if (!all_spoken_for && !metadata_can(metadata, CAN_SCHEDULING))
        unseen_list_add(list,
                        "The trace does not say when threads had a CPU, so time that they were "
                        "preempted or asleep may show as work.",
                        "`emberline record` records it.", false);
}

void unseen_list_merge(GArray *list, const struct trace_metadata *metadata)
{
    add_missing(list, metadata);
    uint64_t omitted = 0;
    for (uint32_t i = 0; i < metadata->process_count; i++)
        omitted |= metadata->processes[i].omitted;
    if (omitted & (EMBER_CLASS_TASKS | EMBER_CLASS_WAITS | EMBER_CLASS_IDLE | EMBER_CLASS_GC))
        unseen_list_add(
            list,
            "Some classes of event were not recorded, so time that was lost may show as work.",
            "Record with all of them.", false);
    if (ember_trace_describe(metadata->trace)->clock_error_ns < 0)
        unseen_list_add(list,
                        "The hosts' clocks were never compared, so times on different hosts may "
                        "be off.",
                        NULL, false);
    add_recorded(list, metadata, false);
    if (metadata->unseen.left_out > 0) {
        g_autofree char *what = g_strdup_printf("The recording left %s more such notes.",
                                                units_count(metadata->unseen.left_out).text);
        unseen_list_add(list, what, "`emberline dump --only unseen,info` lists them.", false);
    }
    add_blind_spots(list, metadata);
}

GArray *unseen_list(const struct trace_metadata *metadata)
{
    GArray *list = unseen_array_create();
    unseen_list_merge(list, metadata);
    return list;
}

char *unseen_text(const struct unseen *unseen)
{
    return g_strjoin(" ", unseen->what, unseen->advice, NULL);
}

void unseen_print(const GArray *list, const char *lead)
{
    for (uint32_t i = 0; i < list->len; i++) {
        g_autofree char *text = unseen_text(&g_array_index(list, struct unseen, i));
        report_paragraph(lead, "%s", text);
    }
}

void unseen_print_section(const GArray *list)
{
    if (list->len > 0)
        report_heading("Notes");
    unseen_print(list, "  - ");
}

void unseen_write_json(const GArray *list, struct json *json)
{
    json_array_begin(json, "unseen");
    for (uint32_t i = 0; i < list->len; i++) {
        const struct unseen *unseen = &g_array_index(list, struct unseen, i);
        json_object_begin(json, NULL);
        json_text(json, "what", unseen->what);
        json_text(json, "advice", unseen->advice);
        json_bool(json, "missing", unseen->missing);
        json_object_end(json);
    }
    json_array_end(json);
}
