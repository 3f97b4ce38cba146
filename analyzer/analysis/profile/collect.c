#include "analysis/profile/collect.h"

#include <string.h>

#include "analysis/profile/cause_times.h"
#include "base/task_map.h"
#include "model/model.h"

/* `inside` looks through so many of the innermost open regions, and as many spans. */
enum { INSIDE_REACH = 64 };

struct collected_thread {
    /* When it lately was in a wait, idle or collecting. A sleep in one of those is told already. */
    EMBER_ARRAY(struct interval) announced;
    int64_t counted_wait_ns; /* the start of the last wait that was counted, plus one */
};

/* Time in a task whose spawn has not been read yet, and whose site is therefore unknown. */
struct deferred {
    struct profile_entry entry;
    bool is_inside; /* already, by a region or a span */
};

struct collection {
    struct profile *profile;
    const struct profile_options *options;
    struct cause_times *cause_times; /* or NULL */
    struct collected_thread *threads;
    GHashTable *entries;      /* a set of profile_entry */
    struct task_map deferred; /* for each task, a GArray of struct deferred */
    bool has_samples;
};

static int by_key(const void *left, const void *right)
{
    const struct profile_entry *a = left, *b = right;
    const uint32_t ours[] = {a->thread,
                             a->stack.stack,
                             a->stack.site,
                             a->owners[OWNER_TASK],
                             a->owners[OWNER_REGION],
                             a->owners[OWNER_SPAN]};
    const uint32_t theirs[] = {b->thread,
                               b->stack.stack,
                               b->stack.site,
                               b->owners[OWNER_TASK],
                               b->owners[OWNER_REGION],
                               b->owners[OWNER_SPAN]};
    for (size_t i = 0; i < G_N_ELEMENTS(ours); i++)
        if (ours[i] != theirs[i])
            return EMBER_ORDER(ours[i], theirs[i]);
    return strcmp(a->call, b->call);
}

static guint entry_hash(const void *key)
{
    const struct profile_entry *entry = key;
    guint hash = (entry->thread * 0x9e3779b1U + entry->stack.stack) * 31 + entry->stack.site;
    for (uint32_t kind = 0; kind < OWNER_KIND_COUNT; kind++)
        hash = hash * 0x9e3779b1U + entry->owners[kind];
    return hash + g_str_hash(entry->call);
}

static gboolean entry_equal(const void *a, const void *b)
{
    return by_key(a, b) == 0;
}

static void keep(struct collection *collection, const struct profile_entry *entry)
{
    struct profile_entry *found = g_hash_table_lookup(collection->entries, entry);
    if (found != NULL)
        weight_add(&found->stack.weight, &entry->stack.weight);
    else
        g_hash_table_add(collection->entries, g_memdup2(entry, sizeof *entry));
}

/* A FILE:LINE may leave out any of the file's folders. */
static bool is_wanted_site(const struct collection *collection, uint32_t number)
{
    const char *wanted = collection->options->inside;
    const ember_site_info *site = ember_trace_site(collection->profile->metadata->trace, number);
    if (number == 0 || g_str_equal(site->name, wanted))
        return number != 0;
    g_autofree char *place = g_strdup_printf("/%s:%u", site->file, site->line);
    return g_str_has_suffix(place, wanted) &&
           (wanted[0] == '/' || place[strlen(place) - strlen(wanted) - 1] == '/');
}

static bool is_inside_by(const struct collection *collection, const struct activity_stack *open)
{
    for (size_t i = open->count; i > 0 && open->count - i < INSIDE_REACH; i--)
        if (is_wanted_site(collection, open->items[i - 1].site))
            return true;
    return false;
}

static void settle(struct collection *collection, struct deferred *deferred, uint32_t task_site)
{
    deferred->entry.owners[OWNER_TASK] = task_site;
    if (deferred->is_inside || is_wanted_site(collection, task_site))
        keep(collection, &deferred->entry);
}

static void defer(struct collection *collection, const struct task *task,
                  const struct deferred *deferred)
{
    GArray **list = task_map_get(&collection->deferred, task->process, task->id);
    if (*list == NULL)
        *list = g_array_new(FALSE, FALSE, sizeof(struct deferred));
    struct deferred *last =
        (*list)->len > 0 ? &g_array_index(*list, struct deferred, (*list)->len - 1) : NULL;
    if (last != NULL && last->is_inside == deferred->is_inside &&
        entry_equal(&last->entry, &deferred->entry))
        weight_add(&last->entry.stack.weight, &deferred->entry.stack.weight);
    else
        g_array_append_val(*list, *deferred);
}

static void take_retired(void *user, const struct task *task)
{
    struct collection *collection = user;
    GArray **list = task_map_find(&collection->deferred, task->process, task->id);
    if (list == NULL)
        return;
    for (guint i = 0; i < (*list)->len; i++)
        settle(collection, &g_array_index(*list, struct deferred, i), task->site);
    g_array_unref(*list);
    task_map_remove(&collection->deferred, list);
}

static void add(struct collection *collection, const struct thread_state *thread,
                struct weighted_stack stack, const char *call)
{
    if (collection->options->threads != NULL && !collection->options->threads[thread->index])
        return;
    struct deferred deferred = {
        .entry = {.stack = stack,
                  .thread = thread->index,
                  .call = g_string_chunk_insert_const(collection->profile->texts, call)},
        .is_inside = collection->options->inside == NULL ||
                     is_inside_by(collection, &thread->stacks[EMBER_NESTING_REGION]) ||
                     is_inside_by(collection, &thread->stacks[EMBER_NESTING_SPAN]),
    };
    for (enum owner_kind kind = OWNER_REGION; kind < OWNER_KIND_COUNT; kind++) {
        const struct activity *owner = thread_owner(thread, kind);
        deferred.entry.owners[kind] = owner != NULL ? owner->site : 0;
    }
    const struct activity *run = thread_owner(thread, OWNER_TASK);
    const struct task *task = run != NULL ? run->task : NULL;
    if (task != NULL && !task->spawned)
        defer(collection, task, &deferred);
    else
        settle(collection, &deferred, task != NULL ? task->site : 0);
}

/* How much of a thread's time from from_ns to to_ns the range and the cause keep. */
static int64_t kept_ns(const struct collection *collection, uint32_t thread, int64_t from_ns,
                       int64_t to_ns)
{
    const struct range *range = &collection->options->range;
    if (collection->cause_times == NULL)
        return range_overlap_ns(range, from_ns, to_ns);
    return cause_times_overlap_ns(collection->cause_times, thread, MAX(from_ns, range->from_ns),
                                  MIN(to_ns, range->to_ns));
}

/* A sample is one instant's stack, so all its time is kept if that instant is. */
static void take_running(struct collection *collection, const struct thread_state *thread,
                         const struct sample *sample)
{
    if (!range_holds(&collection->options->range, thread->now_ns) ||
        (collection->cause_times != NULL &&
         cause_times_overlap_ns(collection->cause_times, thread->index, thread->now_ns - 1,
                                thread->now_ns) == 0))
        return;
    const struct weight weight = {.time_ns = sample->duration_ns,
                                  .system_ns =
                                      sample_is_in_kernel(sample) ? sample->duration_ns : 0,
                                  .samples = sample->duration_ns > 0,
                                  .faults = sample->faults};
    add(collection, thread, (struct weighted_stack){sample->stack, 0, weight}, sample->call);
}

static void take_sleep(struct collection *collection, const struct thread_state *thread,
                       const struct sample *sample)
{
    struct collected_thread *own = &collection->threads[thread->index];
    int64_t from_ns = thread->now_ns - sample->duration_ns, time_ns = 0;
    for (size_t i = 0; i < own->announced.count; i++) {
        const struct interval announced = own->announced.items[i];
        time_ns += kept_ns(collection, thread->index, from_ns, announced.from_ns);
        from_ns = MAX(from_ns, announced.to_ns);
    }
    own->announced.count = 0;
    time_ns += kept_ns(collection, thread->index, from_ns, thread->now_ns);
    const struct weight weight = {.time_ns = time_ns, .samples = 1};
    if (time_ns > 0)
        add(collection, thread, (struct weighted_stack){sample->stack, 0, weight}, sample->call);
}

static void take_change(void *user, const struct thread_state *thread, const struct change *change)
{
    struct collection *collection = user;
    const bool is_asleep = change->sample.state == EMBER_SAMPLE_ASLEEP;
    if (collection->options->state == PROFILE_RUNNING && !is_asleep)
        take_running(collection, thread, &change->sample);
    else if (collection->options->state == PROFILE_WAITING && is_asleep)
        take_sleep(collection, thread, &change->sample);
}

static void note_announced(struct collected_thread *own, int64_t from_ns, int64_t to_ns)
{
    struct interval *items = own->announced.items;
    const size_t count = own->announced.count;
    if (count > 0 && items[count - 1].to_ns == from_ns) {
        items[count - 1].to_ns = to_ns;
        return;
    }
    /* The older half goes once no sample can reach back to it. */
    if (count > 1 && items[count / 2 - 1].to_ns < from_ns - LONGEST_SLEEP_SAMPLE_NS) {
        own->announced.count -= count / 2;
        memmove(items, items + count / 2, own->announced.count * sizeof *items);
    }
    *array_push(&own->announced) = (struct interval){from_ns, to_ns};
}

/* In an interpreter only a sample can show the program's own line, so samples stand for its waits.
 */
static bool samples_waits(const struct collection *collection, const struct thread_state *thread)
{
    const struct trace_metadata *metadata = collection->profile->metadata;

    return (metadata->processes[thread->process].capabilities & CAN_SAMPLED_WAITS) != 0;
}

static void take_slice(void *user, const struct thread_state *thread, int64_t from_ns,
                       int64_t to_ns, enum state state)
{
    struct collection *collection = user;
    struct collected_thread *own = &collection->threads[thread->index];
    const struct activity *top = thread_top(thread);
    if (top == NULL || top->kind == ACTIVITY_TASK ||
        (top->kind == ACTIVITY_WAIT && samples_waits(collection, thread)))
        return;
    if (collection->has_samples)
        note_announced(own, from_ns, to_ns);
    if (top->kind != ACTIVITY_WAIT || state != STATE_WAITING)
        return;
    const struct weight weight = {.time_ns = kept_ns(collection, thread->index, from_ns, to_ns),
                                  .samples = own->counted_wait_ns != top->begin_ns + 1};
    if (weight.time_ns == 0)
        return;
    own->counted_wait_ns = top->begin_ns + 1;
    const char *reason = ember_constant_name("REASON", top->variety);
    add(collection, thread, (struct weighted_stack){top->stack, top->site, weight},
        reason != NULL ? reason : "other");
}

/* The least time that the threads can have had a CPU: a thread that waits or idles may be asleep.
 */
static int64_t time_on_cpu_ns(const struct model *model)
{
    if (!metadata_can(model->metadata, CAN_SCHEDULING))
        return UNKNOWN;
    struct weight sum = {0};
    for (uint32_t i = 0; i < model->thread_count; i++) {
        const int64_t *state_ns = model->threads[i].state_ns;
        weight_add(&sum,
                   &(struct weight){.time_ns = state_ns[STATE_RUNNING] + state_ns[STATE_OVERHEAD]});
    }
    return sum.time_ns;
}

static bool follow_model(struct collection *collection, const struct progress *progress,
                         GError **error)
{
    struct profile *profile = collection->profile;
    const bool is_waiting = collection->options->state == PROFILE_WAITING;
    struct range range = collection->options->range;
    if (is_waiting && collection->has_samples)
        range = range_of(profile->metadata->trace, range.from_ns,
                         MIN(range.to_ns, INT64_MAX - LONGEST_SLEEP_SAMPLE_NS) +
                             LONGEST_SLEEP_SAMPLE_NS);
    const struct observer observer = {.user = collection,
                                      .wants = CHANGE_BIT(SAMPLE),
                                      .change = take_change,
                                      .slice = is_waiting ? take_slice : NULL,
                                      .sums_slices =
                                          collection->cause_times == NULL &&
                                          range.to_ns == collection->options->range.to_ns,
                                      .retired = take_retired};
    const struct model_options options = {
        .range = range, .observers = &observer, .observer_count = 1, .progress = progress};
    struct model *model = model_create(profile->metadata, &options, error);
    if (model == NULL)
        return false;
    profile->on_cpu_ns = is_waiting ? UNKNOWN : time_on_cpu_ns(model);
    model_destroy(model);
    return true;
}

static void hand_over_entries(const struct collection *collection)
{
    struct profile *profile = collection->profile;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, collection->entries);
    for (void *entry = NULL; g_hash_table_iter_next(&iterator, &entry, NULL);)
        *array_push(&profile->entries) = *(const struct profile_entry *)entry;
    if (profile->entries.count > 0)
        qsort(profile->entries.items, profile->entries.count, sizeof(struct profile_entry), by_key);
}

bool profile_collect(struct profile *profile, const struct progress *progress, GError **error)
{
    const struct trace_metadata *metadata = profile->metadata;
    struct collection collection = {
        .profile = profile,
        .options = &profile->options,
        .has_samples = trace_has(metadata->trace, CHANGE_BIT(SAMPLE)),
    };
    if (profile->options.by_cause) {
        collection.cause_times = cause_times_create(metadata, &profile->options, progress, error);
        if (collection.cause_times == NULL)
            return false;
    }
    collection.threads = g_new0(struct collected_thread, metadata->thread_count);
    collection.entries = g_hash_table_new_full(entry_hash, entry_equal, g_free, NULL);
    task_map_init(&collection.deferred, sizeof(GArray *));

    const bool done = follow_model(&collection, progress, error);
    hand_over_entries(&collection);

    TASK_MAP_FOR_EACH (GArray *, list, &collection.deferred)
        g_array_unref(*list);
    task_map_finish(&collection.deferred);
    g_hash_table_unref(collection.entries);
    for (uint32_t i = 0; i < metadata->thread_count; i++)
        free(collection.threads[i].announced.items);
    g_free(collection.threads);
    cause_times_destroy(collection.cause_times);
    return done;
}
