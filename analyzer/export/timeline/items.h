/* What each event, thread and process is called on a timeline. */
#ifndef ANALYZER_EXPORT_TIMELINE_ITEMS_H
#define ANALYZER_EXPORT_TIMELINE_ITEMS_H

#include "base/task_map.h"
#include "export/timeline/timeline.h"

/* The changes that are an item by themselves, and those of them that hold beyond their instant. */
#define LASTING_ITEM_CHANGES                                                                       \
    (CHANGE_BIT(STRETCH) | CHANGE_BIT(COUNTER) | CHANGE_BIT(HEAP_SIZE) | CHANGE_BIT(HEAP_LIVE))
#define ITEM_CHANGES                                                                               \
    (LASTING_ITEM_CHANGES | CHANGE_BIT(SPAWN) | CHANGE_BIT(DISCARD) | SPARK_STEP_CHANGES |         \
     CHANGE_BIT(MARK))

/* The labels that have been met in a trace. Each is named only the first time. */
struct item_labels {
    const ember_trace *trace;
    struct task_map map;
};

void item_labels_init(struct item_labels *labels, const ember_trace *trace);
void item_labels_finish(struct item_labels *labels);

/* These set the kind, label, site, name, detail and value. A stretch's value is its whole duration.
 * A task's run gets its name from item_name_task(), as its site may be known only later. */
void item_of_activity(struct item_labels *labels, struct item *item,
                      const struct activity *activity);
void item_of_change(struct item_labels *labels, struct item *item, const struct change *change);
void item_of_state(struct item_labels *labels, struct item *item, enum state state);
void item_name_task(struct item_labels *labels, struct item *item, uint32_t site);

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
