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

static const char *constant(const char *set, ember_value value)
{
    const char *name = ember_constant_name(set, value.u);
    return name != NULL ? name : "other";
}

static const char *wait_name(uint64_t reason)
{
    /* Named once each, since an item does not own its name. */
    static const char *names[64];
    const uint64_t index = MIN(reason, G_N_ELEMENTS(names) - 1);
    if (names[index] == NULL) {
        g_autofree char *name =
            g_strconcat("wait: ", constant("REASON", (ember_value){index}), NULL);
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

static void set(struct item *item, enum item_kind kind, const char *name, ember_value value)
{
    item->kind = kind;
    item->name = name;
    item->value = value;
}

void item_describe(const ember_trace *trace, struct item *item, uint32_t type,
                   const ember_value *field)
{
    const ember_value none = {0};
    switch (type) {
    case EMBER_EV_TASK_RUN:
    case EMBER_EV_TASK_CLAIM:
        set(item, ITEM_RUN, "task", field[EMBER_F_TASK_RUN_TASK]);
        break;
    case EMBER_EV_WAIT_BEGIN:
        set(item, ITEM_WAIT, wait_name(field[EMBER_F_WAIT_BEGIN_REASON].u),
            field[EMBER_F_WAIT_BEGIN_OBJECT]);
        item->detail = constant("REASON", field[EMBER_F_WAIT_BEGIN_REASON]);
        item->site = (uint32_t)field[EMBER_F_WAIT_BEGIN_SITE].u;
        break;
    case EMBER_EV_IDLE_BEGIN:
        set(item, ITEM_IDLE, "idle", none);
        break;
    case EMBER_EV_GC_BEGIN:
        set(item, ITEM_GC, "GC", field[EMBER_F_GC_BEGIN_GENERATION]);
        item->detail = constant("SCOPE", field[EMBER_F_GC_BEGIN_SCOPE]);
        item->site = (uint32_t)field[EMBER_F_GC_BEGIN_SITE].u;
        break;
    case EMBER_EV_SPAN_BEGIN:
        item->kind = ITEM_SPAN;
        name_by_site(trace, item, field[EMBER_F_SPAN_BEGIN_SITE].u, "span");
        break;
    case EMBER_EV_REGION_BEGIN:
        item->kind = ITEM_REGION;
        item->name = item->detail = constant("REGION", field[EMBER_F_REGION_BEGIN_KIND]);
        item->site = (uint32_t)field[EMBER_F_REGION_BEGIN_SITE].u;
        break;
    case EMBER_EV_STRETCH:
        set(item, ITEM_STRETCH, NULL, field[EMBER_F_STRETCH_DURATION_NS]);
        item->detail = constant("STRETCH", field[EMBER_F_STRETCH_KIND]);
        name_by_site(trace, item, field[EMBER_F_STRETCH_SITE].u, item->detail);
        break;
    case EMBER_EV_TASK_SPAWN:
        set(item, ITEM_SPAWN, NULL, field[EMBER_F_TASK_SPAWN_TASK]);
        item_name_task(trace, item, (uint32_t)field[EMBER_F_TASK_SPAWN_SITE].u);
        break;
    case EMBER_EV_TASK_DISCARD:
        set(item, ITEM_DISCARD, constant("FATE", field[EMBER_F_TASK_DISCARD_FATE]),
            field[EMBER_F_TASK_DISCARD_TASK]);
        break;
    case EMBER_EV_SPARK_STEP:
        set(item, ITEM_SPARK_STEP, constant("STEP", field[EMBER_F_SPARK_STEP_STEP]), none);
        break;
    case EMBER_EV_MARK:
        set(item, ITEM_MARK, field[EMBER_F_MARK_TEXT].text, none);
        break;
    case EMBER_EV_COUNTER:
        set(item, ITEM_COUNTER, NULL, field[EMBER_F_COUNTER_VALUE]);
        name_by_site(trace, item, field[EMBER_F_COUNTER_SITE].u, "counter");
        break;
    case EMBER_EV_HEAP_SIZE:
        set(item, ITEM_COUNTER, "heap size", field[EMBER_F_HEAP_SIZE_BYTES]);
        break;
    case EMBER_EV_HEAP_LIVE:
        set(item, ITEM_COUNTER, "live heap", field[EMBER_F_HEAP_LIVE_BYTES]);
        break;
    default:
        g_assert_not_reached();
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
