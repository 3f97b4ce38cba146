/* The Waits panel: the time that threads waited, by site and reason, as `stats` has it. */
#include "state/panels/parts.h"

static void add_wait(struct sheet *sheet, const struct loaded_trace *loaded,
                     const struct model_wait *wait, const struct longest_wait *longest,
                     int64_t most_ns)
{
    const ember_site_info site = *ember_trace_site(loaded->trace, wait->site);
    struct sheet_row *row =
        sheet_row(sheet, site_name(site).text, line_label(site).text,
                  reason_label(wait->reason).text, units_count(wait->count).text,
                  known_time(wait->total_ns).text, known_time(wait->max_ns).text);

    row->share = (double)wait->total_ns / (double)MAX(most_ns, 1);
    row->colour = channel_of_reason(wait->reason);
    row->target =
        longest != NULL && longest->waited_ns > 0 ? longest->target : target_source(site, 0);
    row->target.place = site;
}

struct sheet *make_waits(const struct loaded_trace *loaded, const struct summary *summary,
                         const struct task_map *longest)
{
    struct sheet *sheet = sheet_create();

    if (summary->wait_count == 0) {
        sheet_note(sheet, metadata_can(loaded->metadata, CAN_WAITS)
                              ? "No thread waited here."
                              : "The trace does not tell why threads waited. `emberline record` "
                                "does, for a program that is linked dynamically.");
        return sheet;
    }
    sheet_section(sheet, SECTION_TABLE, "", "lllrrr",
                  CELLS("site", "line", "reason", "count", "total", "longest"));
    for (uint32_t i = 0; i < MIN(summary->wait_count, MOST_ROWS); i++) {
        const struct model_wait *wait = &summary->waits[i];
        add_wait(sheet, loaded, wait, task_map_find(longest, wait->reason, wait->site),
                 summary->waits[0].total_ns);
    }
    add_more_row(sheet, summary->wait_count, MOST_ROWS);
    return sheet;
}
