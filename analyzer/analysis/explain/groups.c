#include "analysis/explain/groups.h"

#include "symbols/system.h"

enum {
    /* So many pieces are a pattern, and not the odd short one. */
    LEAST_PIECES = 200,
    LEAST_PIECES_A_CORE = 10,
    LEAST_STEPS = 10,
    /* Below these, starting the piece costs about as much as its work, for each thread. */
    SMALL_CHUNK_NS = 500,
    SMALL_STEP_NS = 10000,
    SMALL_MESSAGE_NS = 30000,
    SMALL_THREAD_NS = 150000,
};

/* Another program's turn on a CPU lasts a millisecond or more, so it gives no such short delays. */
enum { LEAST_SLEEPS = 1000, LONGEST_WAKE_DELAY_NS = 200000, MOST_DELAY_RATIO = 3 };

/* If no line has this share of the time, none is worth changing, and the call round them is. */
#define LEAST_HOT_SHARE 0.15

/* With this much time in passing jobs for each second of work, the jobs are too small. */
#define MUCH_PASSING 0.25

struct grouping {
    const struct attribution *table;
    const struct explanation *explanation;
    GArray *groups;
    enum loss_kind fine_kind; /* LOSS_NONE unless the work comes in tiny pieces */
    const struct pieces *pieces;
};

/* Groups with equal keys become one. A group whose key is NULL stays as it is. */
typedef char *group_key(const struct grouping *grouping, const struct group *group);

static void clear_group(void *item)
{
    struct group *group = item;
    stack_weights_clear(&group->seen);
    stack_weights_clear(&group->code);
    g_clear_pointer(&group->entries, g_array_unref);
}

static int by_falling_loss(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    return a->lost_ns != b->lost_ns ? EMBER_ORDER(b->lost_ns, a->lost_ns)
                                    : EMBER_ORDER(a->largest, b->largest);
}

/* A site is a library's own if the user's call was too far out on the stack to be seen. */
static bool is_users_line(const ember_site_info *place)
{
    return place->line != 0 && !system_owns_file(place->file);
}

static void absorb(struct group *group, const struct group *other)
{
    if (group->place.line != 0 && !is_users_line(&group->place) && is_users_line(&other->place))
        group->place = other->place;
    group->lost_ns += other->lost_ns;
    group->gain_ns += other->gain_ns;
    group->delayed_ns += other->delayed_ns;
    group->count += other->count;
    group->cpus |= other->cpus;
    stack_weights_merge(&group->seen, &other->seen);
    stack_weights_merge(&group->code, &other->code);
}

/* Each merged group keeps the kind and the place of its costliest part. */
static void merge_by(struct grouping *grouping, group_key *key_of, bool counts_places)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_array_sort(grouping->groups, by_falling_loss);
    struct group *all = (struct group *)grouping->groups->data;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < grouping->groups->len; i++) {
        struct group group = all[i];
        all[i] = (struct group){0};
        char *key = loss_blames_command(group.kind) || group.kind == LOSS_STOPPED ||
                            loss_is_fixed_cost(group.kind)
                        ? NULL
                        : key_of(grouping, &group);
        const uint32_t number =
            key != NULL ? GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key)) : 0;
        if (number == 0) {
            all[kept++] = group;
        } else {
            absorb(&all[number - 1], &group);
            g_array_append_vals(all[number - 1].entries, group.entries->data, group.entries->len);
            all[number - 1].places += counts_places && group.lost_ns > 0 ? group.places : 0;
            clear_group(&group);
        }
        if (key != NULL)
            g_hash_table_insert(numbers, key, GUINT_TO_POINTER(number != 0 ? number : kept));
    }
    g_array_set_size(grouping->groups, kept);
}

static char *key_of_place(uint32_t cause, const ember_site_info *place)
{
    const bool has_line = place->line != 0 && place->file[0] != '\0';
    return g_strdup_printf("%u:%u:%s", cause, has_line ? place->line : 0,
                           has_line ? place->file : place->name);
}

/* Whatever takes the CPUs away does so from threads at every line alike. */
static char *by_line(const struct grouping *grouping, const struct group *group)
{
    /* Samples find these at many lines, such as each one that touches the memory in question. */
    if (loss_is_hidden(group->kind) || group->kind == LOSS_COMPILING ||
        group->kind == LOSS_PASSING_JOBS || group->kind == LOSS_FINE_TASKS ||
        group->kind == LOSS_COLLECTOR || group->kind == LOSS_START_AND_EXIT)
        return g_strdup(loss_kind_name(group->kind));
    return key_of_place(cause_of(group->kind), cause_of(group->kind) == CAUSE_PREEMPTED
                                                   ? ember_trace_site(grouping->table->trace, 0)
                                                   : &group->place);
}

static char *by_lock(const struct grouping *grouping, const struct group *group)
{
    const struct attribution_entry *entry = group->largest;
    if (cause_of(group->kind) != CAUSE_CONTENTION || entry->object == 0)
        return NULL;
    return g_strdup_printf("%u:%" G_GUINT64_FORMAT,
                           ember_trace_thread(grouping->table->trace, entry->worst.thread)->process,
                           entry->object);
}

static bool waits_for_one_thread(enum loss_kind kind)
{
    return cause_of(kind) == CAUSE_SERIAL || kind == LOSS_CONDITION || kind == LOSS_SLOW_FEEDER;
}

/* The call in which a group's busy thread mostly was, with all its callers. Or NULL. */
static char *key_of_hot_call(const struct grouping *grouping, const struct group *group)
{
    struct hot_line hot = {0};
    if (group->code.count < LEAST_CODE_SAMPLES ||
        stack_weights_hot_lines(&group->code, grouping->table->samples, &hot, 1) == 0)
        return NULL;
    return g_strdup_printf("%u", hot.user_stack);
}

/* A slow stage is serial while the others have nothing to do, and a dependency while they have. */
static char *by_hot_line(const struct grouping *grouping, const struct group *group)
{
    if (grouping->explanation->never_parallel && group->kind == LOSS_CONDITION)
        return g_strdup("threads that wait for each other in turn");
    if (group->kind == LOSS_IN_TURN && group->code.count >= LEAST_CODE_SAMPLES)
        return key_of_hot_call(grouping, group);
    return waits_for_one_thread(group->kind) && group->kind != LOSS_IMPORTING &&
                   group->user_stack != 0
               ? key_of_place(0, &group->place)
               : NULL;
}

static bool is_uneven(enum loss_kind kind)
{
    return kind == LOSS_UNEVEN_THREADS || kind == LOSS_UNEVEN_LOOP;
}

/* If shares are very uneven, the long one often seems to run alone. It is the same fault: serial
 * code that threads also run side by side, by the same path, is an uneven share. */
static void merge_lone_shares(struct grouping *grouping)
{
    g_autoptr(GHashTable) shares = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct group *all = (struct group *)grouping->groups->data;
    for (uint32_t i = 0; i < grouping->groups->len; i++) {
        char *key = is_uneven(all[i].kind) ? key_of_hot_call(grouping, &all[i]) : NULL;
        if (key != NULL)
            g_hash_table_insert(shares, key, &all[i]);
    }
    for (uint32_t i = 0; i < grouping->groups->len; i++) {
        g_autofree char *key = all[i].kind >= LOSS_SERIAL_BEFORE && all[i].kind <= LOSS_SERIAL_UNTIL
                                   ? key_of_hot_call(grouping, &all[i])
                                   : NULL;
        const struct group *share = key != NULL ? g_hash_table_lookup(shares, key) : NULL;
        if (share != NULL && share->count >= MAX(LEAST_STEPS, all[i].count / 4)) {
            all[i].kind = share->kind;
            all[i].place = share->place;
        }
    }
    merge_by(grouping, by_line, false);
}

static char *by_smallness(const struct grouping *grouping, const struct group *group)
{
    const double capacity_ns = explanation_capacity_ns(grouping->explanation);
    return group->lost_ns < LEAST_PLACE_SHARE * capacity_ns
               ? g_strdup(cause_name(cause_of(group->kind)))
               : NULL;
}

/* A loss belongs to the tiny pieces if it comes about as often as they do. */
static bool is_of_tiny_pieces(const struct grouping *grouping, const struct group *group)
{
    const enum cause cause = cause_of(group->kind);
    if (loss_blames_command(group->kind))
        return false;
    if (cause == CAUSE_OVERHEAD)
        return group->kind != LOSS_START_AND_EXIT &&
               (group->kind != LOSS_FINE_TRANSFERS || grouping->fine_kind == LOSS_PASSING_JOBS ||
                grouping->fine_kind == LOSS_FINE_MESSAGES) &&
               group->kind != LOSS_NO_THREAD && group->kind != LOSS_COMPILING;
    /* Each message wakes a pool's threads, which then compete for the CPUs and the interpreter. */
    if (grouping->fine_kind == LOSS_PASSING_JOBS &&
        (cause == CAUSE_PREEMPTED || group->kind == LOSS_INTERPRETER_LOCK))
        return true;
    return (cause <= CAUSE_BRAKING ||
            (group->kind == LOSS_LOCK && grouping->fine_kind == LOSS_FINE_MESSAGES)) &&
           group->lost_ns < (double)group->count * SMALL_THREAD_NS * grouping->explanation->cores;
}

static char *by_tiny_pieces(const struct grouping *grouping, const struct group *group)
{
    return is_of_tiny_pieces(grouping, group) ? g_strdup("") : NULL;
}

static void find_tiny_pieces(struct grouping *grouping)
{
    const struct explanation *explanation = grouping->explanation;
    const struct attribution *table = grouping->table;
    const struct {
        enum loss_kind kind;
        const struct pieces *pieces;
        double small_ns;
    } ways[] = {
        {LOSS_FINE_THREADS, &table->threads, SMALL_THREAD_NS},
        {LOSS_FINE_REGIONS, &table->regions, (double)SMALL_STEP_NS * explanation->cores},
        {LOSS_FINE_STEPS, &table->barriers, SMALL_STEP_NS},
        {LOSS_FINE_MESSAGES, &table->wakeups, SMALL_MESSAGE_NS},
        {LOSS_FINE_CHUNKS, &table->chunks, SMALL_CHUNK_NS},
    };
    double work_ns = explanation->useful * explanation_capacity_ns(explanation);
    double passing_ns = 0;
    for (uint32_t i = 0; i < grouping->groups->len; i++) {
        const struct group *group = &g_array_index(grouping->groups, struct group, i);
        passing_ns += group->kind == LOSS_PASSING_JOBS ? group->lost_ns : 0;
        work_ns += group->kind == LOSS_TINY_COMMANDS ? group->lost_ns : 0;
    }
    if (passing_ns > MUCH_PASSING * work_ns)
        grouping->fine_kind = LOSS_PASSING_JOBS;
    for (size_t i = 0; i < G_N_ELEMENTS(ways) && grouping->fine_kind == LOSS_NONE; i++) {
        const uint64_t count = ways[i].pieces->count;
        if (count >= MAX(LEAST_PIECES, LEAST_PIECES_A_CORE * explanation->cores) &&
            work_ns < ways[i].small_ns * (double)count) {
            grouping->fine_kind = ways[i].kind;
            grouping->pieces = ways[i].pieces;
        }
    }
}

static void merge_tiny_pieces(struct grouping *grouping)
{
    find_tiny_pieces(grouping);
    if (grouping->fine_kind == LOSS_NONE)
        return;
    merge_by(grouping, by_tiny_pieces, false);
    for (uint32_t i = 0; i < grouping->groups->len; i++) {
        struct group *group = &g_array_index(grouping->groups, struct group, i);
        if (is_of_tiny_pieces(grouping, group)) {
            group->kind = grouping->fine_kind;
            group->piece_count = grouping->pieces != NULL ? grouping->pieces->count : 0;
            if (grouping->pieces != NULL && grouping->pieces->site != 0) {
                group->place = *ember_trace_site(grouping->table->trace, grouping->pieces->site);
                stack_weights_clear(&group->seen);
            }
            group->delayed_ns = 0;
            return;
        }
    }
}

static double preempted_ns(const struct model *model)
{
    double sum_ns = 0;
    for (uint32_t i = 0; i < model->thread_count; i++)
        sum_ns += (double)model->threads[i].state_ns[STATE_PREEMPTED];
    return sum_ns;
}

/* A thread that is woken often waits a moment for a CPU each time, mostly for that of the thread
 * that woke it. That is a cost of the lock or the scheduler that makes it sleep so often. */
static void merge_wake_delays(struct grouping *grouping)
{
    const struct summary *summary = grouping->explanation->summary;
    double sleeps = 0;
    for (uint32_t i = 0; i < summary->model->thread_count; i++)
        sleeps += (double)MAX(summary->threads[i].voluntary_switches, 0);
    if (sleeps < LEAST_SLEEPS || preempted_ns(summary->model) > LONGEST_WAKE_DELAY_NS * sleeps)
        return;
    struct group *all = (struct group *)grouping->groups->data, *cause = NULL, *delay = NULL;
    for (struct group *group = all; group < all + grouping->groups->len; group++) {
        if (group->kind == LOSS_PREEMPTED)
            delay = group;
        else if ((cause_of(group->kind) == CAUSE_CONTENTION || group->kind == LOSS_FINE_TASKS) &&
                 (cause == NULL || group->lost_ns > cause->lost_ns))
            cause = group;
    }
    if (cause == NULL || delay == NULL || delay->lost_ns > MOST_DELAY_RATIO * cause->lost_ns)
        return;
    cause->lost_ns += delay->lost_ns;
    cause->gain_ns += delay->gain_ns;
    g_array_remove_index(grouping->groups, (guint)(delay - all));
}

static bool comes_of_crowding(enum loss_kind kind)
{
    return kind == LOSS_PREEMPTED || kind == LOSS_WAKING || is_uneven(kind);
}

/* If threads outnumber the CPUs and spin while they wait, no core is ever empty. What looks like
 * slow waking and uneven shares is threads taking turns, and is one loss with their preemption. */
static void merge_crowding(struct grouping *grouping)
{
    const struct explanation *explanation = grouping->explanation;
    const struct model *model = explanation->summary->model;
    if (model->cpus == 0 || model->most_threads <= model->cpus)
        return;
    double lost_ns = 0, spun_ns = 0;
    for (uint32_t i = 0; i < grouping->groups->len; i++) {
        const struct group *group = &g_array_index(grouping->groups, struct group, i);
        lost_ns += comes_of_crowding(group->kind) ? group->lost_ns : 0;
    }
    if (preempted_ns(model) <= lost_ns)
        return;
    for (uint32_t i = 0; i < explanation->metadata->process_count; i++)
        spun_ns += spins_find_busy_waiting(explanation->samples, i, grouping->table->options->range)
                       .time_ns;
    if (spun_ns <= lost_ns / 2)
        return;
    for (uint32_t i = 0; i < grouping->groups->len; i++) {
        struct group *group = &g_array_index(grouping->groups, struct group, i);
        if (comes_of_crowding(group->kind)) {
            group->kind = LOSS_OVERSUBSCRIBED;
            group->gain_ns = group->lost_ns / explanation->cores;
            group->delayed_ns = 0;
        }
    }
}

/* The events' line stays if it is the one that split the work, or the one that waited. */
static void find_place(const struct attribution *table, struct group *group)
{
    if (cause_of(group->kind) == CAUSE_TRACING)
        return;
    struct hot_line hot = {0}, seen = {0};
    if (group->code.count >= LEAST_CODE_SAMPLES)
        stack_weights_hot_lines(&group->code, table->samples, &hot, 1);
    if (hot.user_stack != 0 && hot.share < LEAST_HOT_SHARE)
        stack_weights_main_call(&group->code, table->samples, &hot);
    /* A runtime's time falls wherever a thread waits, but comes of the line that made the work. */
    if (group->kind != LOSS_SCHEDULING || !is_users_line(&group->place))
        stack_weights_hot_lines(&group->seen, table->samples, &seen, 1);
    const bool blames_code = (waits_for_one_thread(group->kind) && group->kind != LOSS_IN_TURN) ||
                             (!is_users_line(&group->place) && seen.user_stack == 0);
    const struct hot_line *line = blames_code && hot.user_stack != 0 ? &hot : &seen;
    if (line->user_stack == 0 || (line->place.line == 0 && is_users_line(&group->place)))
        return;
    group->place = line->place;
    group->is_at_hot_line = line == &hot;
    group->stack = line->stack;
    group->user_stack = line->user_stack;
}

GArray *groups_create(const struct attribution *table, const struct explanation *explanation)
{
    struct grouping grouping = {.table = table,
                                .explanation = explanation,
                                .groups = g_array_new(FALSE, FALSE, sizeof(struct group))};
    g_array_set_clear_func(grouping.groups, clear_group);
    for (uint32_t i = 0; i < table->entries->len; i++) {
        const struct attribution_entry *entry =
            &g_array_index(table->entries, struct attribution_entry, i);
        struct group group = {.largest = entry,
                              .kind = entry->worst.kind,
                              .places = 1,
                              .place = *ember_trace_site(table->trace, entry->worst.site)};
        absorb(&group, &(struct group){.lost_ns = entry->lost_ns,
                                       .gain_ns = entry->gain_ns,
                                       .delayed_ns = entry->delayed_ns,
                                       .count = entry->count,
                                       .cpus = entry->cpus,
                                       .seen = entry->seen,
                                       .code = entry->code});
        group.entries = g_array_new(FALSE, FALSE, sizeof(struct loss_entry));
        g_array_append_vals(group.entries, &(struct loss_entry){i, entry->lost_ns}, 1);
        g_array_append_val(grouping.groups, group);
    }
    merge_crowding(&grouping);
    merge_tiny_pieces(&grouping);
    merge_by(&grouping, by_line, false);
    merge_lone_shares(&grouping);
    merge_by(&grouping, by_lock, false);
    merge_wake_delays(&grouping);
    for (uint32_t i = 0; i < grouping.groups->len; i++)
        find_place(table, &g_array_index(grouping.groups, struct group, i));
    merge_by(&grouping, by_hot_line, false);
    merge_by(&grouping, by_smallness, true);
    g_array_sort(grouping.groups, by_falling_loss);
    return grouping.groups;
}
