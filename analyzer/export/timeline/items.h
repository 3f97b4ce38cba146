/* What each event, thread and process is called on a timeline. */
#ifndef ANALYZER_EXPORT_TIMELINE_ITEMS_H
#define ANALYZER_EXPORT_TIMELINE_ITEMS_H

#include "export/timeline/timeline.h"

/* The events that are an item by themselves, and those of them that hold beyond their instant. */
#define ITEM_LASTING_EVENTS                                                                        \
    (EMBER_BIT(STRETCH) | EMBER_BIT(COUNTER) | EMBER_BIT(HEAP_SIZE) | EMBER_BIT(HEAP_LIVE))
#define ITEM_EVENTS                                                                                \
    (ITEM_LASTING_EVENTS | EMBER_BIT(TASK_SPAWN) | EMBER_BIT(TASK_DISCARD) |                       \
     EMBER_BIT(SPARK_STEP) | EMBER_BIT(MARK))

/* Sets the kind, site, name, detail and value, from one of ITEM_EVENTS or an event that opens a
 * frame. A stretch's value is its whole duration. */
void item_describe(const ember_trace *trace, struct item *item, uint32_t type,
                   const ember_value *field);
void item_name_task(const ember_trace *trace, struct item *item, uint32_t site);

/* How a viewer is to show an item of some kind. */
struct item_style {
    const char *category;
    const char *name;                   /* in place of the item's own, which is then a `label` */
    const char *value_key, *detail_key; /* NULL where there is nothing to show */
};
const struct item_style *item_style(enum item_kind kind);

/* Valid UTF-8, which the caller frees. */
char *item_track_name(const struct model *model, uint32_t thread, enum track track);
char *item_process_name(const struct process_metadata *process);

#endif
