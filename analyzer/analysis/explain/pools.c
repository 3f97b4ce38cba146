#include "analysis/explain/pools.h"

struct member {
    int64_t from_ns, to_ns; /* its life */
    uint32_t thread;
};

/* The user's function that a thread was started with, or NULL. */
static const ember_frame_info *routine_of(struct samples *samples, uint32_t thread)
{
    const struct thread_samples *own = &samples->threads[thread];
    const struct sample_list *list = own->running.count > 0 ? &own->running : &own->asleep;
    const ember_frame_info *routine = NULL;
    for (size_t i = list->count / 2; i < list->count && routine == NULL; i++) {
        for (uint32_t at = list->items[i].user_stack; at != 0;) {
            const ember_stack_info *info = ember_trace_stack(samples->metadata->trace, at);
            routine = info->unwind == EMBER_UNWIND_WHOLE ? info->frame : NULL;
            at = samples_user_stack(samples, info->caller);
        }
    }
    return routine;
}

/* All the closures in one function have the same name, which may be that function's own. */
static bool is_anonymous(const ember_frame_info *routine, const ember_site_info *creation)
{
    return routine == NULL || routine->line == 0 || strcmp(routine->name, creation->name) == 0 ||
           strstr(routine->name, "operator()") != NULL ||
           strstr(routine->name, "closure") != NULL || strstr(routine->name, "lambda") != NULL;
}

/* Whether a thread spends most of its running time within a function. */
static bool mostly_runs(const struct samples *samples, uint32_t thread, const char *function)
{
    enum { LOOKS = 32 };
    const struct sample_list *list = &samples->threads[thread].running;
    uint32_t within = 0;
    for (size_t look = 0; look < LOOKS && list->count > 0; look++) {
        const ember_trace *trace = samples->metadata->trace;
        const ember_stack_info *info =
            ember_trace_stack(trace, list->items[look * list->count / LOOKS].user_stack);
        while (info->depth > 0 && strcmp(info->frame->name, function) != 0)
            info = ember_trace_stack(trace, info->caller);
        within += info->depth > 0;
    }
    return within > LOOKS / 2;
}

static void add_member(GHashTable *groups, char *key, const struct model *model, uint32_t thread)
{
    GArray *members = g_hash_table_lookup(groups, key);
    if (members == NULL)
        g_hash_table_insert(groups, g_strdup(key),
                            members = g_array_new(FALSE, FALSE, sizeof(struct member)));
    const struct interval life = model->threads[thread].life;
    g_array_append_vals(members, &(struct member){life.from_ns, life.to_ns, thread}, 1);
}

static void mark_members(void *key, void *group, void *kinships)
{
    (void)key;
    GArray *members = group;
    enum kinship *kin = kinships;
    g_array_sort(members, by_leading_int64);
    const struct member *all = (const struct member *)members->data, *last_to_end = all;
    for (uint32_t i = 0; i < members->len && members->len > 1; i++) {
        kin[all[i].thread] = MAX(kin[all[i].thread], KIN_IN_TURN);
        /* A thread may still be on its way out as the next one starts. */
        const int64_t shorter_ns =
            MIN(all[i].to_ns - all[i].from_ns, last_to_end->to_ns - last_to_end->from_ns);
        if (i > 0 && last_to_end->to_ns - all[i].from_ns > shorter_ns / 4)
            kin[all[i].thread] = kin[last_to_end->thread] = KIN_POOL;
        if (all[i].to_ns > last_to_end->to_ns)
            last_to_end = &all[i];
    }
}

/* A thread too short or too idle for a sample is taken to run what its family's first does. */
enum kinship *pools_find(const struct model *model, struct samples *samples)
{
    g_autoptr(GHashTable) groups =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    g_autofree const ember_frame_info **routines =
        g_new0(const ember_frame_info *, model->thread_count + 1);
    g_autofree const ember_frame_info **by_family =
        g_new0(const ember_frame_info *, model->thread_count + 1);
    for (uint32_t i = 0; i < model->thread_count; i++) {
        routines[i] = routine_of(samples, i);
        if (model->threads[i].family != 0 && by_family[model->threads[i].family] == NULL)
            by_family[model->threads[i].family] = routines[i];
    }
    for (uint32_t i = 0; i < model->thread_count; i++) {
        const struct model_thread *thread = &model->threads[i];
        const uint32_t process = thread->info->process;
        const uint32_t main_thread = metadata_main_thread(model->metadata, process);
        const ember_frame_info *routine =
            routines[i] != NULL ? routines[i] : by_family[thread->family];
        const bool is_named =
            !is_anonymous(routine, ember_trace_site(model->metadata->trace, thread->site));
        if (samples->threads[i].pool != NULL) {
            const struct process_metadata *own = &model->metadata->processes[process];
            g_autofree char *key = g_strdup_printf(
                "pool %d %" G_GUINT64_FORMAT " %s", i == main_thread,
                i == main_thread ? own->parent : own->pid, samples->threads[i].pool);
            add_member(groups, key, model, i);
            continue;
        }
        if (i == main_thread || thread->was_worker ||
            (!is_named && (thread->family == 0 || thread->purpose != PURPOSE_WORK)))
            continue;
        g_autofree char *key =
            g_strdup_printf("%u %u %s", process, is_named ? 0 : thread->family,
                            routine != NULL && routine->line != 0 ? routine->name : "");
        if (is_named && !g_hash_table_contains(groups, key) &&
            mostly_runs(samples, main_thread, routine->name))
            add_member(groups, key, model, main_thread);
        add_member(groups, key, model, i);
    }
    enum kinship *kin = g_new0(enum kinship, model->thread_count + 1);
    g_hash_table_foreach(groups, mark_members, kin);
    return kin;
}
