/* A cache line is fought over if threads use it side by side and one of them keeps writing to it.
 * If they use different bytes of it, that is false sharing. If the same, it is a shared write.
 *
 * Samples are milliseconds apart, and a fight is a matter of nanoseconds. So a fight shows as the
 * same few lines turning up again and again in the samples of threads that run at the same time.
 * Data that is handed over once, or that is spread over many lines, does not. */
#include "analysis/explain/hidden.h"

/* A sample is compared with those within this many times its own duration, and this many each way.
 */
enum { NEARBY_DURATIONS = 20, MOST_NEIGHBOURS = 32 };

/* A rival is another thread's sample nearby, on the same line. The samples at a place in the code
 * need this many rivals in all, or the line's do. And those at the place need this many each on
 * average, which allows for accesses that are spread evenly over about a hundred lines. */
enum { LEAST_RIVALS = 10 };
#define LEAST_MEAN_RIVALS 0.35

/* It is false sharing if rivals met on the same bytes at most this share as often as chance would
 * have it. That is sure once chance would have given this many meetings. */
#define LEAST_CHANCE_MEETINGS 3.0
#define MOST_MEETING_SHARE 0.4

/* With fewer threads at work than this on average, they take turns and do not fight. */
#define LEAST_THREADS_AT_ONCE 1.15

/* A lock that guards a line is itself in at least one sample for so many that are at the line. */
enum { ACCESSES_PER_LOCK = 8 };

/* What the samples at one place in the code add up to. */
struct place {
    uint64_t count, rivals, meetings;
    double chance_meetings;
};

/* The time that samples stand for, summed up to each of the process's. */
struct totals {
    double work_ns, shared_ns;
};

struct search {
    const struct process_samples *process;
    struct totals *totals;
    GHashTable *places;      /* by the number of the innermost frame */
    GHashTable *line_rivals; /* by cache line: how many rivals its samples have in all */
    bool takes_locks;        /* often enough for the accesses to be under one */
};

static bool is_access(const struct thread_sample *sample)
{
    return sample->cache_line != 0 && !sample_spins(sample);
}

static bool is_work(const struct thread_sample *sample)
{
    return sample->state != EMBER_SAMPLE_ASLEEP && sample->in_work && !sample_spins(sample);
}

static struct place *place_of(const struct search *search, const struct thread_sample *sample)
{
    const ember_frame_info *frame =
        ember_trace_stack(search->process->all->metadata->trace, sample->stack)->frame;
    void *const key = GUINT_TO_POINTER(frame != NULL ? frame->number : 0);
    struct place *place = g_hash_table_lookup(search->places, key);
    if (place == NULL)
        g_hash_table_insert(search->places, key, place = g_new0(struct place, 1));
    return place;
}

static int64_t reach_ns(const struct thread_sample *sample)
{
    return MIN(sample->duration_ns, INT32_MAX) * NEARBY_DURATIONS;
}

/* How many threads were at work around a sample, and how many at shared lines, on average. */
static struct totals threads_around(const struct search *search, const struct thread_sample *sample)
{
    struct thread_sample *const *items = search->process->items;
    const uint32_t count = (uint32_t)search->process->count;
    uint32_t first = 0, end = 0;
    BINARY_SEARCH(first, count, sample->time_ns - items[first]->time_ns > reach_ns(sample) / 2);
    BINARY_SEARCH(end, count, items[end]->time_ns - sample->time_ns <= reach_ns(sample) / 2);
    const double length_ns =
        (double)(items[end - 1]->time_ns - items[first]->time_ns) + (double)sample->duration_ns + 1;
    const struct totals *from = &search->totals[first], *to = &search->totals[end];
    return (struct totals){(to->work_ns - from->work_ns) / length_ns,
                           (to->shared_ns - from->shared_ns) / length_ns};
}

static bool is_rival(const struct search *search, const struct thread_sample *sample,
                     const struct thread_sample *other)
{
    const struct trace_metadata *metadata = search->process->all->metadata;
    return other->cache_line == sample->cache_line && other->thread != sample->thread &&
           ABS(other->time_ns - sample->time_ns) <= reach_ns(sample) &&
           (sample->access != EMBER_MEMORY_READ || other->access != EMBER_MEMORY_READ) &&
           sample->time_ns >= ember_trace_thread(metadata->trace, other->thread)->begin_ns &&
           sample->time_ns <= metadata->threads[other->thread].end_ns;
}

static int by_line_and_time(const void *left, const void *right)
{
    const struct thread_sample *a = *(struct thread_sample *const *)left;
    const struct thread_sample *b = *(struct thread_sample *const *)right;
    return a->cache_line != b->cache_line ? EMBER_ORDER(a->cache_line, b->cache_line)
                                          : EMBER_ORDER(a->time_ns, b->time_ns);
}

static size_t rivals_at_line(const struct search *search, const struct thread_sample *sample)
{
    return GPOINTER_TO_SIZE(
        g_hash_table_lookup(search->line_rivals, GUINT_TO_POINTER(sample->cache_line)));
}

static void count_rivals(const struct search *search, GPtrArray *accesses)
{
    g_ptr_array_sort(accesses, by_line_and_time);
    for (guint i = 0; i < accesses->len; i++) {
        const struct thread_sample *sample = accesses->pdata[i];
        struct place *place = place_of(search, sample);
        for (guint k = i - MIN(i, MOST_NEIGHBOURS); k < accesses->len && k <= i + MOST_NEIGHBOURS;
             k++) {
            const struct thread_sample *other = accesses->pdata[k];
            if (!is_rival(search, sample, other))
                continue;
            place->rivals++;
            place->meetings += (other->bytes & sample->bytes) != 0;
            place->chance_meetings += __builtin_popcountll(sample->bytes) / 64.0;
            g_hash_table_insert(search->line_rivals, GUINT_TO_POINTER(sample->cache_line),
                                GSIZE_TO_POINTER(rivals_at_line(search, sample) + 1));
        }
    }
}

static void judge(const struct search *search, struct thread_sample *sample)
{
    const struct place *place = place_of(search, sample);
    const size_t line_rivals = rivals_at_line(search, sample);
    if (line_rivals == 0 || MAX(place->rivals, line_rivals) < LEAST_RIVALS ||
        (double)place->rivals < LEAST_MEAN_RIVALS * (double)place->count)
        return;
    sample->shares_bytes = (double)place->meetings > MOST_MEETING_SHARE * place->chance_meetings;
    /* Plain writes to the same bytes are mostly under a lock, and then one thread is at them. */
    const struct totals threads = threads_around(search, sample);
    const bool may_be_locked =
        search->takes_locks &&
        (sample->shares_bytes || place->chance_meetings < LEAST_CHANCE_MEETINGS) &&
        sample->access != EMBER_MEMORY_ATOMIC;
    sample->is_fought_over =
        (may_be_locked ? threads.shared_ns : threads.work_ns) >= LEAST_THREADS_AT_ONCE;
}

static bool takes_locks(const struct process_samples *process, size_t access_count)
{
    size_t count = 0;
    for (size_t i = 0; i < process->count; i++) {
        const struct thread_sample *sample = process->items[i];
        count += sample->state != EMBER_SAMPLE_ASLEEP &&
                 (sample->access == EMBER_MEMORY_ATOMIC || sample->spin == EMBER_SPIN_LOCK ||
                  library_call_locks(process->all, sample));
    }
    return count * ACCESSES_PER_LOCK >= access_count;
}

void shared_lines_find_fights(const struct process_samples *process)
{
    g_autoptr(GPtrArray) accesses = g_ptr_array_new();
    for (size_t i = 0; i < process->count; i++)
        if (is_access(process->items[i]))
            g_ptr_array_add(accesses, process->items[i]);
    if (accesses->len == 0)
        return;

    g_autofree struct totals *totals = g_new0(struct totals, process->count + 1);
    g_autoptr(GHashTable) places = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) line_rivals = g_hash_table_new(NULL, NULL);
    const struct search search = {process, totals, places, line_rivals,
                                  takes_locks(process, accesses->len)};
    for (size_t i = 0; i < process->count; i++) {
        const struct thread_sample *sample = process->items[i];
        const double work_ns = is_work(sample) ? (double)sample->duration_ns : 0;
        totals[i + 1] = (struct totals){totals[i].work_ns + work_ns,
                                        totals[i].shared_ns + (is_access(sample) ? work_ns : 0)};
        place_of(&search, sample)->count += is_access(sample) || is_work(sample);
    }
    count_rivals(&search, accesses);
    for (guint i = 0; i < accesses->len; i++)
        judge(&search, accesses->pdata[i]);
}

void shared_lines_mark(const struct process_samples *process)
{
    for (size_t i = 0; i < process->count; i++) {
        struct thread_sample *sample = process->items[i];
        if (sample->is_fought_over && !meaning_is_set(sample->meaning))
            sample->meaning.loss = sample->shares_bytes ? LOSS_SHARED_WRITE : LOSS_FALSE_SHARING;
    }
}
