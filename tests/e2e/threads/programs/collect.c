/* Five collections while another thread is alive. It is built as a program and as a plugin. */
#include "program.h"

#define GC_THREADS
#include <gc/gc.h>

static int seen;
static atomic_bool over;

static void count_collections(GC_EventType event)
{
    seen += event == GC_EVENT_END;
}

static void *idle_along(void *unused)
{
    while (!over)
        usleep(1000);
    return unused;
}

static void collect(void)
{
    pthread_t other;
    GC_INIT();
    CHECK(pthread_create(&other, NULL, idle_along, NULL) == 0);
    seen = 0;
    for (int i = 0; i < 5; i++)
        GC_gcollect(); /* @collect */
    over = true;
    CHECK(pthread_join(other, NULL) == 0);
}

static void own_callback(void)
{
    CHECK(GC_get_on_collection_event() == NULL);
    GC_set_on_collection_event(count_collections);
    CHECK(GC_get_on_collection_event() == count_collections);
    collect();
    CHECK(seen == 5);
}

static void allocate(void)
{
    static void *volatile latest;
    GC_INIT();
    const GC_word before = GC_get_gc_no();
    for (int i = 0; i < 200000; i++)
        latest = GC_MALLOC(64); /* @allocate */
    CHECK(latest != NULL);
    printf("%lu\n", GC_get_gc_no() - before);
}

static bool filtered;

#ifdef FILTERS
static int filter(const char *module, void *start, size_t size_bytes)
{
    (void)module, (void)start, (void)size_bytes;
    return filtered = true;
}

/* This runs before the constructor of any library. */
static void set_filter(void)
{
    GC_register_has_static_roots_callback(filter);
}

__attribute__((used, section(".preinit_array"))) static void (*const early)(void) = set_filter;
#endif

static void own_filter(void)
{
    collect();
    CHECK(filtered);
}

static void grow(void)
{
    GC_INIT();
    CHECK(GC_expand_hp(8 << 20));
    printf("%zu\n", GC_get_heap_size());
}

SCENARIOS({"own_filter", own_filter}, {"grow", grow}, {"collect", collect},
          {"own_callback", own_callback}, {"allocate", allocate})
