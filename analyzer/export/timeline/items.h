/* What each event, thread and process is called on a timeline. */
#ifndef ANALYZER_EXPORT_TIMELINE_ITEMS_H
#define ANALYZER_EXPORT_TIMELINE_ITEMS_H

#include "export/timeline/timeline.h"

/* The changes that are an item by themselves, and those of them that hold beyond their instant. */
#define LASTING_ITEM_CHANGES                                                                       \
    (CHANGE_BIT(STRETCH) | CHANGE_BIT(COUNTER) | CHANGE_BIT(HEAP_SIZE) | CHANGE_BIT(HEAP_LIVE))
#define ITEM_CHANGES                                                                               \
    (LASTING_ITEM_CHANGES | CHANGE_BIT(SPAWN) | CHANGE_BIT(DISCARD) | SPARK_STEP_CHANGES |         \
     CHANGE_BIT(MARK))

/* These set the kind, site, name, detail and value. A stretch's value is its whole duration. */
void item_of_activity(const ember_trace *trace, struct item *item, const struct activity *activity);
void item_of_change(const ember_trace *trace, struct item *item, const struct change *change);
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
