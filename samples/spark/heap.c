#include "heap.h"

#include "spark.h"

#include <err.h>
#include <stdatomic.h>
#include <stdlib.h>

/* With the collector's own small start, a program would collect every few hundred kilobytes. */
enum { FIRST_HEAP_BYTES = 4 << 20 };

static _Atomic uint64_t collections; /* only a hint to prune, so it orders nothing */

/* Runs on the thread whose allocation set off the collection. */
static void on_collection_event(GC_EventType event)
{
    if (event == GC_EVENT_PRE_STOP_WORLD) {
        ember_gc_begin(0, EMBER_WORLD);
    } else if (event == GC_EVENT_POST_START_WORLD) {
        ember_gc_end();
    } else if (event == GC_EVENT_END) {
        EMBER_COUNTER("heap bytes", (int64_t)GC_get_heap_size());
        collections++;
    }
}

void heap_init(void)
{
    /* Marking threads would compete with the workers for the cores that -j gives. */
    setenv("GC_MARKERS", "1", 0);
    GC_set_all_interior_pointers(1);
    GC_INIT();
    GC_expand_hp(FIRST_HEAP_BYTES);
    GC_set_on_collection_event(on_collection_event);
}

uint64_t heap_collections(void)
{
    return collections;
}

void *heap_check(void *memory)
{
    if (memory == NULL)
        errx(EXIT_FAILURE, "out of memory");
    return memory;
}

void *spark_allocate(size_t size_bytes)
{
    void *memory = heap_check(GC_MALLOC_ATOMIC(size_bytes));
    ember_memory_reused(memory, size_bytes);
    return memory;
}

void weak_link_set(struct weak_link *link, void *object)
{
    link->hidden = GC_HIDE_POINTER(object);
    if (GC_general_register_disappearing_link((void **)&link->hidden, object) != GC_SUCCESS)
        heap_check(NULL);
}

static void *reveal(void *data)
{
    const struct weak_link *link = data;
    return link->hidden != 0 ? GC_REVEAL_POINTER(link->hidden) : NULL;
}

void *weak_link_get(struct weak_link *link)
{
    /* The collector clears links after it has restarted the world, but while it holds its lock. */
    return GC_call_with_alloc_lock(reveal, link);
}

void weak_link_clear(struct weak_link *link)
{
    GC_unregister_disappearing_link((void **)&link->hidden);
    link->hidden = 0;
}
