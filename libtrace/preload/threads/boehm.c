#include "preload/threads/boehm.h"

#include <errno.h>
#include <string.h>

#include "preload/imports.h"
#include "preload/threads/runtime.h"
#include "preload/threads/self.h"

/* GC_EventType, as in gc.h since 7.6. The preload builds without the collector. */
enum collection_event {
    COLLECTION_START,
    MARK_START,
    MARK_END,
    RECLAIM_START,
    RECLAIM_END,
    COLLECTION_END,
    PRE_STOP_WORLD,
    POST_STOP_WORLD,
    PRE_START_WORLD,
    POST_START_WORLD,
};

typedef void (*collection_callback)(enum collection_event);

/* A marker's argument is its index. Any other thread's is a pointer. */
enum { MAX_MARKERS = 4096 };

static atomic_bool attached;
static _Atomic collection_callback programs_callback;
static size_t (*heap_size)(void);

/* Markers read it after a wake-up, which orders it. */
static atomic_bool marking;

/* Guarded by the collector's own lock. */
static struct {
    bool open, seen_one, is_in_callback;
    ember_site site;
} collection;

static bool is_ours_to_report(void)
{
    return ember_wants(EMBER_CLASS_GC) && !ember_program_reports_gc();
}

static void begin(uint32_t scope)
{
    if (!collection.open && is_ours_to_report()) {
        collection.open = true;
        EMBER_EMIT(GC_BEGIN, 0, scope, collection.site);
    }
}

static void end(void)
{
    if (collection.open)
        ember_gc_end();
    collection.open = false;
}

/* Records the heap's size, even if the program reports its own collections, since the API has no
 * call for this. It runs at exit too, since a heap can grow without a collection. */
__attribute__((destructor)) static void tell_heap_size(void)
{
    const size_t size_bytes = heap_size != NULL ? heap_size() : 0;
    if (size_bytes != 0)
        EMBER_EMIT(HEAP_SIZE, size_bytes);
}

static void follow(enum collection_event event, bool has_own_callback, const void *caller)
{
    switch (event) {
    case PRE_STOP_WORLD:
        collection.site =
            is_ours_to_report() && self_ensure() ? site_of_call(&self->sites, caller, NULL) : 0;
        site_freeze(true);
        /* Give the program one chance to report the collection itself once the world has stopped.
         */
        if (collection.seen_one || !has_own_callback)
            begin(EMBER_SCOPE_WORLD);
        collection.seen_one = true;
        break;
    case POST_STOP_WORLD:
    case MARK_START: /* A collector that was built without threads stops no world. */
        atomic_store(&marking, true);
        begin(EMBER_SCOPE_WORLD);
        break;
    case POST_START_WORLD:
        site_freeze(false);
        atomic_store(&marking, false);
        end();
        break;
    case RECLAIM_START:
        /* The others run again, but this thread's time is still the collection's. */
        end();
        begin(EMBER_SCOPE_HELPER);
        break;
    case RECLAIM_END:
        end();
        tell_heap_size();
        break;
    default:
        break;
    }
}

static void on_collection_event(enum collection_event event)
{
    const collection_callback own = atomic_load(&programs_callback);
    /* A plugin that was loaded too late to be redirected may have put itself in front, and its
     * chain could lead back here. */
    if (collection.is_in_callback)
        return;
    collection.is_in_callback = true;
    if (own != NULL)
        own(event);
    follow(event, own != NULL, REAL_CALLER);
    collection.is_in_callback = false;
}

static void set_programs_callback(collection_callback callback)
{
    atomic_store(&programs_callback, callback);
}

static collection_callback get_programs_callback(void)
{
    return atomic_load(&programs_callback);
}

static void *find(const char *name, const void *collector)
{
    return collector != NULL ? real_beside(name, NULL, collector) : real_next(name, NULL);
}

static int has_roots(const char *module, void *start, size_t size_bytes)
{
    (void)start, (void)size_bytes;
    return !runtime_is_emberline(module);
}

/* The collector scans every library's variables, and the more there are, the less often it
 * collects: ours would halve the collections of a small heap. It cannot say whether the
 * program has set a filter, so one that might have is left as it is. */
static void hide_our_variables(const void *collector)
{
    static const char name[] = "GC_register_has_static_roots_callback";
    void (*set_filter)(__typeof__(&has_roots)) = find(name, collector);
    if (set_filter != NULL && !imports_include(name))
        set_filter(has_roots);
}

/* `collector` is an address in its library, or NULL for one that all modules share. */
static void attach(const void *collector)
{
    void (*set)(collection_callback) = find("GC_set_on_collection_event", collector);
    collection_callback (*get)(void) = find("GC_get_on_collection_event", collector);
    if (set == NULL || get == NULL || atomic_exchange(&attached, true))
        return;
    const int saved_errno = errno;
    heap_size = find("GC_get_heap_size", collector);
    set_programs_callback(get());
    set(on_collection_event);
    ember_emit_info("capabilities", "collections");
    hide_our_variables(collector);
    imports_redirect("GC_set_on_collection_event", set_programs_callback);
    imports_redirect("GC_get_on_collection_event", get_programs_callback);
    errno = saved_errno;
}

void boehm_attach_if_linked(void)
{
    attach(NULL);
}

void boehm_attach_if_caller(const void *caller)
{
    if (!atomic_load(&attached) && runtime_at(caller) == RUNTIME_BOEHM && ember_start())
        attach(caller);
}

bool boehm_is_marker(const void *routine, const void *argument)
{
    return (uintptr_t)argument < MAX_MARKERS && runtime_at(routine) == RUNTIME_BOEHM;
}

void boehm_marker_begins(void)
{
    if (self_exists())
        self->marker = MARKER_RESTING;
    ember_idle_begin();
}

void boehm_marker_wakes(void)
{
    if (self_exists() && self->marker == MARKER_RESTING && atomic_load(&marking)) {
        self->marker = MARKER_HELPING;
        EMBER_EMIT(GC_BEGIN, 0, EMBER_SCOPE_HELPER);
    }
}

void boehm_marker_rests(void)
{
    if (self_exists() && self->marker == MARKER_HELPING) {
        self->marker = MARKER_RESTING;
        ember_gc_end();
    }
}
