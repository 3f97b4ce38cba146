#include "export/timeline/items.h"

#include "base/escape.h"

static const struct item_style styles[ITEM_KIND_COUNT] = {
    [ITEM_STATE] = {.category = "state"},
    [ITEM_RUN] = {.category = "task", .value_key = "task"},
    [ITEM_WAIT] = {.category = "wait", .value_key = "object", .detail_key = "reason"},
    [ITEM_IDLE] = {.category = "idle"},
    [ITEM_GC] = {.category = "gc", .value_key = "generation", .detail_key = "scope"},
    [ITEM_SPAN] = {.category = "span"},
    [ITEM_REGION] = {.category = "region", .detail_key = "kind"},
    [ITEM_STRETCH] = {.category = "stretch", .detail_key = "kind"},
    /* Chrome's DevTools join the ends of a flow only if they have its category. */
    [ITEM_SPAWN] = {.category = "task", .name = "spawn", .value_key = "task"},
    [ITEM_DISCARD] = {.category = "spark", .value_key = "task"},
    [ITEM_SPARK_STEP] = {.category = "spark"},
    [ITEM_MARK] = {.category = "mark"},
    [ITEM_COUNTER] = {.category = "counter"},
};

const struct item_style *item_style(enum item_kind kind)
{
    return &styles[kind];
}

static const char *constant(const char *set, uint64_t value)
{
    const char *name = ember_constant_name(set, value);
    return name != NULL ? name : "other";
}

static const char *wait_name(uint64_t reason)
{
    /* Named once each, since an item does not own its name. */
    static const char *names[64];
    const uint64_t index = MIN(reason, G_N_ELEMENTS(names) - 1);
    if (names[index] == NULL) {
        g_autofree char *name = g_strconcat("wait: ", constant("REASON", index), NULL);
        names[index] = g_intern_string(name);
    }
    return names[index];
}

static void name_by_site(const ember_trace *trace, struct item *item, uint64_t site,
                         const char *otherwise)
{
    item->site = (uint32_t)site;
    const char *name = ember_trace_site(trace, item->site)->name;
    item->name = name[0] != '\0' ? name : otherwise;
}

void item_name_task(const ember_trace *trace, struct item *item, uint32_t site)
{
    name_by_site(trace, item, site, "task");
}

static void set(struct item *item, enum item_kind kind, const char *name, uint64_t value)
{
    item->kind = kind;
    item->name = name;
    item->value.u = value;
}

void item_of_activity(const ember_trace *trace, struct item *item, const struct activity *activity)
{
    item->site = activity->site;
    switch (activity->kind) {
    case ACTIVITY_TASK:
        set(item, ITEM_RUN, "task", activity->id);
        break;
    case ACTIVITY_WAIT:
        set(item, ITEM_WAIT, wait_name(activity->variety), activity->id);
        item->detail = constant("REASON", activity->variety);
        break;
    case ACTIVITY_IDLE:
        set(item, ITEM_IDLE, "idle", 0);
        break;
    case ACTIVITY_GC:
        set(item, ITEM_GC, "GC", activity->id);
        item->detail = constant("SCOPE", activity->variety);
        break;
    case ACTIVITY_SPAN:
        item->kind = ITEM_SPAN;
        name_by_site(trace, item, activity->site, "span");
        break;
    case ACTIVITY_REGION:
        item->kind = ITEM_REGION;
        item->name = item->detail = constant("REGION", activity->variety);
        break;
    case ACTIVITY_STRETCH:
        set(item, ITEM_STRETCH, NULL, (uint64_t)(activity->end_ns - activity->begin_ns));
        item->detail = constant("STRETCH", activity->variety);
        name_by_site(trace, item, activity->site, item->detail);
    }
}

void item_of_change(const ember_trace *trace, struct item *item, const struct change *change)
{
    switch (change->kind) {
    case CHANGE_STRETCH:
        item_of_activity(trace, item, change->activity);
        break;
    case CHANGE_SPAWN:
        set(item, ITEM_SPAWN, NULL, change->transition.id);
        item_name_task(trace, item, change->transition.site);
        break;
    case CHANGE_DISCARD:
        set(item, ITEM_DISCARD, fate_name(change->transition.fate), change->transition.id);
        break;
    case CHANGE_SPARK_START:
    case CHANGE_SPARK_STEP:
        set(item, ITEM_SPARK_STEP, constant("STEP", change->step), 0);
        break;
    case CHANGE_MARK:
        set(item, ITEM_MARK, change->note.text, 0);
        break;
    default:
        g_assert(change_is(change, LASTING_ITEM_CHANGES));
        set(item, ITEM_COUNTER, NULL, (uint64_t)change->level.value);
        name_by_site(trace, item, change->level.site,
                     change->kind == CHANGE_HEAP_SIZE   ? "heap size"
                     : change->kind == CHANGE_HEAP_LIVE ? "live heap"
                                                        : "counter");
    }
}

char *item_track_name(const struct model *model, uint32_t thread, enum track track)
{
    static const char *const suffixes[TRACK_COUNT] = {
        [TRACK_MAIN] = "",
        [TRACK_SPANS] = ": spans",
        [TRACK_REGIONS] = ": regions",
        [TRACK_STATES] = ": states",
    };
    const struct model_thread *found = &model->threads[thread];
    g_autofree char *name = found->name != NULL ? escape_bad_bytes(found->name)
                            : found->info->id == EMBER_NO_THREAD
                                ? g_strdup("process")
                                : g_strdup_printf("thread %u", found->info->id);
    return g_strconcat(name, suffixes[track], NULL);
}

char *item_process_name(const struct process_metadata *process)
{
    g_autoptr(GString) name = g_string_new(NULL);
    if (process->rank >= 0)
        g_string_printf(name, "rank %" G_GINT64_FORMAT ": ", process->rank);
    if (process->command[0] != '\0')
        g_string_append(name, process->command);
    else
        g_string_append_printf(name, "process %u", process->info->id);
    return escape_bad_bytes(name->str);
}
