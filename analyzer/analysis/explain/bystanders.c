#include "analysis/explain/bystanders.h"

struct bystander_sample {
    uint32_t process;
    int64_t time_ns;
    const struct thread_sample *sample;
};

/* From this place in the list of samples on, one more loss of a key covers them, or one fewer. */
struct bystander_edge {
    uint32_t key, place;
    int32_t losses;
    double cores;
};

static int by_process_and_time(const void *left, const void *right)
{
    const struct bystander_sample *a = left, *b = right;
    return a->process != b->process   ? EMBER_ORDER(a->process, b->process)
           : a->time_ns != b->time_ns ? EMBER_ORDER(a->time_ns, b->time_ns)
                                      : EMBER_ORDER(a->sample->thread, b->sample->thread);
}

static void list_samples(struct bystanders *bystanders, const struct samples *samples)
{
    for (uint32_t thread = 0; thread < samples->metadata->thread_count; thread++) {
        const uint32_t process = ember_trace_thread(samples->metadata->trace, thread)->process;
        const struct sample_list *list = &samples->threads[thread].running;
        for (size_t i = 0; i < list->count; i++)
            if (sample_shows_work(&list->items[i]))
                *array_push(&bystanders->samples) =
                    (struct bystander_sample){process, list->items[i].time_ns, &list->items[i]};
    }
    ember_sort(bystanders->samples.items, bystanders->samples.count,
               sizeof(struct bystander_sample), by_process_and_time);
    bystanders->is_listed = true;
}

/* The place of the first sample that is of a later process, or of this one and later in time. */
static uint32_t place_after(const struct bystanders *bystanders, uint32_t process, int64_t time_ns)
{
    const struct bystander_sample *all = bystanders->samples.items;
    uint32_t at = 0;
    BINARY_SEARCH(at, (uint32_t)bystanders->samples.count,
                  all[at].process != process ? all[at].process < process
                                             : all[at].time_ns <= time_ns);
    return at;
}

static void cover(struct bystanders *bystanders, uint32_t key, uint32_t first, uint32_t end,
                  double cores)
{
    if (first == end)
        return;
    *array_push(&bystanders->edges) = (struct bystander_edge){key, first, 1, cores};
    *array_push(&bystanders->edges) = (struct bystander_edge){key, end, -1, -cores};
}

void bystanders_add(struct bystanders *bystanders, const struct samples *samples, uint32_t key,
                    uint32_t thread, struct interval when, double cores)
{
    if (!bystanders->is_listed)
        list_samples(bystanders, samples);
    const uint32_t process = ember_trace_thread(samples->metadata->trace, thread)->process;
    const struct bystander_sample *all = bystanders->samples.items;
    uint32_t first = place_after(bystanders, process, when.from_ns);
    if (first == bystanders->samples.count || all[first].time_ns > when.to_ns)
        return;

    /* The thread's own samples cut the loss into parts. */
    const struct sample_list *own = &samples->threads[thread].running;
    for (uint32_t i = sample_list_after(own, when.from_ns);
         i < own->count && own->items[i].time_ns <= when.to_ns; i++) {
        if (!sample_shows_work(&own->items[i]))
            continue;
        uint32_t at = MAX(first, place_after(bystanders, process, own->items[i].time_ns - 1));
        while (all[at].sample->thread != thread)
            at++;
        cover(bystanders, key, first, at, cores);
        first = at + 1;
    }
    cover(bystanders, key, first, place_after(bystanders, process, when.to_ns), cores);
}

/* At one place, losses end before others begin. */
static int by_key_and_place(const void *left, const void *right)
{
    const struct bystander_edge *a = left, *b = right;
    return a->key != b->key       ? EMBER_ORDER(a->key, b->key)
           : a->place != b->place ? EMBER_ORDER(a->place, b->place)
                                  : EMBER_ORDER(a->cores, b->cores);
}

void bystanders_weigh(struct bystanders *bystanders,
                      struct stack_weights *(*weights_of)(void *user, uint32_t key), void *user)
{
    const struct bystander_edge *edges = bystanders->edges.items;
    ember_sort(bystanders->edges.items, bystanders->edges.count, sizeof *edges, by_key_and_place);
    int64_t losses = 0;
    double cores = 0;
    for (size_t i = 0; i < bystanders->edges.count; i++) {
        losses += edges[i].losses;
        /* Where no loss is left, neither is any error of rounding. */
        cores = losses > 0 ? MAX(cores + edges[i].cores, 0) : 0;
        for (uint32_t at = edges[i].place; losses > 0 && at < edges[i + 1].place; at++) {
            struct stack_weights *weights = weights_of(user, edges[i].key);
            stack_weights_add_sample(weights, bystanders->samples.items[at].sample, cores);
            weights->count += (uint64_t)losses - 1;
        }
    }
    bystanders->edges.count = 0;
}

void bystanders_finish(struct bystanders *bystanders)
{
    free(bystanders->samples.items);
    free(bystanders->edges.items);
}
