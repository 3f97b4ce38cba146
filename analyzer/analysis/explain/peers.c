#include "analysis/explain/peers.h"

#include <string.h>

#include "analysis/explain/samples.h"

/* A wait's object is its descriptor plus one. */
enum { STDIN_OBJECT = 1, STDOUT_OBJECT = 2 };

/* Waits of one thread with the same key are alike. A sleep that left no event has this one. */
#define NO_WAIT_KEY 0

struct sighting {
    uint32_t thread;
    bool is_recorded;
    uint64_t key;
    int64_t time_ns;
};

struct peers {
    EMBER_ARRAY(struct sighting) sightings; /* by thread, key and time */
    GHashTable *votes;      /* by a wait's stack: its sightings that were recorded, less the rest */
    uint8_t *inner_streams; /* by process: a bit for each object above that is a pipe to another */
};

static uint64_t key_of(const struct activity *wait)
{
    if (wait == NULL || wait->kind != ACTIVITY_WAIT)
        return NO_WAIT_KEY;
    return wait->id != 0 ? wait->id
                         : UINT64_C(1) << 63 | (uint64_t)wait->variety << 32 | wait->site;
}

/* Marks the processes whose pipe at one end some process has at the other. */
static void find_inner_streams(struct peers *peers, const struct trace_metadata *metadata,
                               const char *end, const char *other_end, uint32_t object)
{
    g_autoptr(GHashTable) others = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < metadata->process_count; i++) {
        const char *pipe = metadata_fact(&metadata->processes[i], other_end);
        if (pipe != NULL)
            g_hash_table_add(others, (char *)pipe);
    }
    for (uint32_t i = 0; i < metadata->process_count; i++) {
        const char *pipe = metadata_fact(&metadata->processes[i], end);
        if (pipe != NULL && g_hash_table_contains(others, pipe))
            peers->inner_streams[i] |= (uint8_t)(1U << object);
    }
}

struct peers *peers_create(const struct trace_metadata *metadata)
{
    struct peers *peers = g_new0(struct peers, 1);
    peers->votes = g_hash_table_new(NULL, NULL);
    peers->inner_streams = g_new0(uint8_t, metadata->process_count);
    find_inner_streams(peers, metadata, "stdin_pipe", "stdout_pipe", STDIN_OBJECT);
    find_inner_streams(peers, metadata, "stdout_pipe", "stdin_pipe", STDOUT_OBJECT);
    return peers;
}

void peers_destroy(struct peers *peers)
{
    free(peers->sightings.items);
    g_hash_table_unref(peers->votes);
    g_free(peers->inner_streams);
    g_free(peers);
}

static int32_t votes_of(const struct peers *peers, uint32_t stack)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(peers->votes, GUINT_TO_POINTER(stack)));
}

void peers_add(struct peers *peers, const struct thread_state *thread, const struct change *change)
{
    const struct activity *wait = thread_top(thread);
    const uint64_t key = key_of(wait);
    *array_push(&peers->sightings) =
        (struct sighting){thread->index, change->peer_is_recorded, key, thread->now_ns};
    if (key != NO_WAIT_KEY && wait->stack != 0)
        g_hash_table_insert(
            peers->votes, GUINT_TO_POINTER(wait->stack),
            GINT_TO_POINTER(votes_of(peers, wait->stack) + (change->peer_is_recorded ? 1 : -1)));
}

static int by_thread_key_and_time(const void *left, const void *right)
{
    const struct sighting *a = left, *b = right;
    return a->thread != b->thread ? EMBER_ORDER(a->thread, b->thread)
           : a->key != b->key     ? EMBER_ORDER(a->key, b->key)
                                  : EMBER_ORDER(a->time_ns, b->time_ns);
}

void peers_sort(struct peers *peers)
{
    ember_sort(peers->sightings.items, peers->sightings.count, sizeof(struct sighting),
               by_thread_key_and_time);
}

/* The first like sighting from a time on, or else the last before it, or NULL. */
static const struct sighting *find_sighting(const struct peers *peers, struct sighting wanted)
{
    const struct sighting *all = peers->sightings.items;
    const uint32_t count = (uint32_t)peers->sightings.count;
    uint32_t at = 0;
    BINARY_SEARCH(at, count, by_thread_key_and_time(&all[at], &wanted) < 0);
    if (at < count && all[at].thread == wanted.thread && all[at].key == wanted.key)
        return &all[at];
    return at > 0 && all[at - 1].thread == wanted.thread && all[at - 1].key == wanted.key
               ? &all[at - 1]
               : NULL;
}

bool peers_wait_is_idle(const struct peers *peers, const struct thread_state *thread,
                        const struct activity *wait)
{
    if (wait->variety != EMBER_REASON_IO && wait->variety != EMBER_REASON_SLEEP)
        return false;
    const struct sighting *seen = find_sighting(
        peers,
        (struct sighting){.thread = thread->index, .key = key_of(wait), .time_ns = wait->begin_ns});
    if (seen != NULL)
        return seen->is_recorded;
    if (wait->variety == EMBER_REASON_IO && (wait->id == STDIN_OBJECT || wait->id == STDOUT_OBJECT))
        return (peers->inner_streams[thread->process] >> wait->id & 1) != 0;
    return votes_of(peers, wait->stack) > 0;
}

static bool waits_for_child(const struct thread_sample *sample)
{
    static const char *const calls[] = {"wait4", "waitid", "vfork", NULL};
    return g_strv_contains(calls, sample->call);
}

/* The texts of calls are unique, so their addresses can be compared. */
static bool is_same_sleep(const struct thread_sample *a, const struct thread_sample *b)
{
    return a->call == b->call && a->object == b->object && a->stack == b->stack;
}

/* A sighting comes within a sleep, which may have been cut into several samples in a row. */
void peers_mark_sleeps(const struct peers *peers, uint32_t thread, struct sample_list *asleep)
{
    struct thread_sample *const all = asleep->items;
    size_t first_unknown = 0; /* of the latest samples that are alike */
    bool is_idle = false;
    for (size_t i = 0; i < asleep->count; i++) {
        if (i == 0 || !is_same_sleep(&all[i - 1], &all[i])) {
            first_unknown = i;
            is_idle = waits_for_child(&all[i]);
        }
        const int64_t from_ns = all[i].time_ns - all[i].duration_ns;
        const struct sighting *seen = find_sighting(
            peers, (struct sighting){.thread = thread, .key = NO_WAIT_KEY, .time_ns = from_ns + 1});
        const bool is_seen =
            seen != NULL && seen->time_ns > from_ns && seen->time_ns <= all[i].time_ns;
        is_idle = is_seen ? seen->is_recorded : is_idle;
        for (; (is_seen || is_idle) && first_unknown <= i; first_unknown++) {
            struct thread_sample *sample = &all[first_unknown];
            if (!meaning_is_set(sample->meaning)) {
                sample->meaning.is_idle = is_idle;
                sample->awaits_peer = is_idle && !waits_for_child(sample);
            }
        }
    }
}
