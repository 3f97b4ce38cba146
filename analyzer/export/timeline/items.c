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

struct label {
    uint32_t number;
    const char *name, *detail;
};

void item_labels_init(struct item_labels *labels, const ember_trace *trace)
{
    labels->trace = trace;
    task_map_init(&labels->map, sizeof(struct label));
}

void item_labels_finish(struct item_labels *labels)
{
    task_map_finish(&labels->map);
}

static const char *or_else(const char *name, const char *otherwise)
{
    return name[0] != '\0' ? name : otherwise;
}

static void name_label(struct label *label, enum item_kind kind, uint32_t variety,
                       const char *site_name)
{
    switch (kind) {
    case ITEM_STATE:
        label->name = state_name(variety);
        break;
    case ITEM_RUN:
    case ITEM_SPAWN:
        label->name = or_else(site_name, "task");
        break;
    case ITEM_WAIT: {
        label->detail = constant("REASON", variety);
        g_autofree char *name = g_strconcat("wait: ", label->detail, NULL);
        label->name = g_intern_string(name);
        break;
    }
    case ITEM_IDLE:
        label->name = "idle";
        break;
    case ITEM_GC:
        label->name = "GC";
        label->detail = constant("SCOPE", variety);
        break;
    case ITEM_SPAN:
        label->name = or_else(site_name, "span");
        break;
    case ITEM_REGION:
        label->name = label->detail = constant("REGION", variety);
        break;
    case ITEM_STRETCH:
        label->detail = constant("STRETCH", variety);
        label->name = or_else(site_name, label->detail);
        break;
    case ITEM_DISCARD:
        label->name = fate_name(variety);
        break;
    case ITEM_SPARK_STEP:
        label->name = constant("STEP", variety);
        break;
    case ITEM_COUNTER:
        label->name = or_else(site_name, variety == CHANGE_HEAP_SIZE   ? "heap size"
                                         : variety == CHANGE_HEAP_LIVE ? "live heap"
                                                                       : "counter");
        break;
    default:
        g_assert(kind == ITEM_MARK);
    }
}

/* A variety is what tells the labels of one kind and site apart, such as a wait's reason. */
static void set_label(struct item_labels *labels, struct item *item, enum item_kind kind,
                      uint32_t variety, uint32_t site)
{
    const uint64_t key = (uint64_t)variety * ITEM_KIND_COUNT + kind;
    struct label *label = task_map_find(&labels->map, site, key);
    if (G_UNLIKELY(label == NULL)) {
        label = task_map_add(&labels->map, site, key);
        *label = (struct label){.number = (uint32_t)labels->map.count - 1};
        name_label(label, kind, variety, ember_trace_site(labels->trace, site)->name);
    }
    item->kind = kind;
    item->label = label->number;
    item->site = site;
    item->name = label->name;
    item->detail = label->detail;
}

void item_name_task(struct item_labels *labels, struct item *item, uint32_t site)
{
    set_label(labels, item, item->kind, 0, site);
}

void item_of_state(struct item_labels *labels, struct item *item, enum state state)
{
    set_label(labels, item, ITEM_STATE, state, 0);
    item->value.u = state;
}

void item_of_activity(struct item_labels *labels, struct item *item,
                      const struct activity *activity)
{
    static const enum item_kind kinds[] = {
        [ACTIVITY_TASK] = ITEM_RUN,        [ACTIVITY_WAIT] = ITEM_WAIT,
        [ACTIVITY_IDLE] = ITEM_IDLE,       [ACTIVITY_GC] = ITEM_GC,
        [ACTIVITY_SPAN] = ITEM_SPAN,       [ACTIVITY_REGION] = ITEM_REGION,
        [ACTIVITY_STRETCH] = ITEM_STRETCH,
    };
    item->kind = kinds[activity->kind];
    item->value.u = item->kind == ITEM_STRETCH ? (uint64_t)(activity->end_ns - activity->begin_ns)
                                               : activity->id;
    if (item->kind != ITEM_RUN)
        set_label(labels, item, item->kind, activity->variety, activity->site);
}

void item_of_change(struct item_labels *labels, struct item *item, const struct change *change)
{
    switch (change->kind) {
    case CHANGE_STRETCH:
        item_of_activity(labels, item, change->activity);
        break;
    case CHANGE_SPAWN:
        set_label(labels, item, ITEM_SPAWN, 0, change->transition.site);
        item->value.u = change->transition.id;
        break;
    case CHANGE_DISCARD:
        set_label(labels, item, ITEM_DISCARD, change->transition.fate, 0);
        item->value.u = change->transition.id;
        break;
    case CHANGE_SPARK_START:
    case CHANGE_SPARK_STEP:
        set_label(labels, item, ITEM_SPARK_STEP, (uint32_t)MIN(change->step, UINT32_MAX), 0);
        break;
    case CHANGE_MARK:
        set_label(labels, item, ITEM_MARK, 0, 0);
        item->name = change->note.text;
        break;
    default:
        g_assert(change_is(change, LASTING_ITEM_CHANGES));
        set_label(labels, item, ITEM_COUNTER, change->kind, change->level.site);
        item->value.i = change->level.value;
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
