#include "preload/threads/jvm/java_wait.h"

#include <string.h>

#include "preload/threads/jvm/methods.h"

/* The user's frame is nearly always in the first few, and each costs a fraction of a microsecond.
 */
enum { FRAMES_AT_ONCE = 10, MAX_FRAMES = 40 };

/* What a frame says about a wait, unless it gives an EMBER_REASON. */
enum { ROLE_LIBRARY = 0, ROLE_PLUMBING = 30, ROLE_USER = 31, ROLE_BITS = 5 };

#define CONCURRENT "java.util.concurrent."

/* By the start of a method's name. The innermost frame that gives a reason decides. */
static const struct {
    const char *prefix;
    uint32_t role;
} roles[] = {
    {"jdk.internal.misc.Unsafe.", ROLE_PLUMBING},
    {"sun.misc.Unsafe.", ROLE_PLUMBING},
    {"java.lang.Object.", ROLE_PLUMBING},
    {CONCURRENT "locks.LockSupport.", ROLE_PLUMBING},
    {CONCURRENT "locks.AbstractQueued", ROLE_PLUMBING},
    {CONCURRENT "locks.Reentrant", EMBER_REASON_LOCK},
    {CONCURRENT "locks.StampedLock", EMBER_REASON_LOCK},
    {CONCURRENT "Semaphore.", EMBER_REASON_LOCK},
    {CONCURRENT "CyclicBarrier.", EMBER_REASON_BARRIER},
    {CONCURRENT "Phaser.", EMBER_REASON_BARRIER},
    {CONCURRENT "CountDownLatch.", EMBER_REASON_JOIN},
    {CONCURRENT "FutureTask.await", EMBER_REASON_JOIN},
    {CONCURRENT "ForkJoinTask.await", EMBER_REASON_JOIN},
    {CONCURRENT "ForkJoinTask.externalAwait", EMBER_REASON_JOIN},
    {CONCURRENT "CompletableFuture.waitingGet", EMBER_REASON_JOIN},
    {CONCURRENT "CompletableFuture.timedGet", EMBER_REASON_JOIN},
    {CONCURRENT "ThreadPoolExecutor.awaitTermination", EMBER_REASON_JOIN},
    {"java.lang.Thread.join", EMBER_REASON_JOIN},
};

/* A word is the high bits of a frame's hash, above its role and its site. A JVM never gives a
 * method's id to another. Relaxed: a word stands alone. */
enum { CACHE_BITS = 12, VALUE_BITS = EMBER_SITE_BITS + ROLE_BITS };
static _Atomic uint64_t cache[1 << CACHE_BITS];

static uint32_t role_of(const struct java_place *place)
{
    for (size_t i = 0; i < sizeof roles / sizeof roles[0]; i++)
        if (strncmp(place->name, roles[i].prefix, strlen(roles[i].prefix)) == 0)
            return roles[i].role;
    return place->is_library ? ROLE_LIBRARY : ROLE_USER;
}

/* Returns the frame's role above its site. */
static uint32_t look_up(jvmti_env *jvmti, jni_env *jni, struct java_frame frame)
{
    const uint64_t hash =
        hash_address(hash_address((uintptr_t)frame.method) + (uint64_t)frame.location);
    _Atomic uint64_t *const slot = &cache[hash >> (64 - CACHE_BITS)];
    const uint64_t word = atomic_load_explicit(slot, memory_order_relaxed);
    if ((word ^ hash) >> VALUE_BITS == 0)
        return (uint32_t)word & ((1U << VALUE_BITS) - 1);
    struct java_place place;
    if (!java_place_find(jvmti, jni, frame, &place))
        return ROLE_PLUMBING << EMBER_SITE_BITS;
    const uint32_t value =
        role_of(&place) << EMBER_SITE_BITS | ember_site_new(place.name, place.file, place.line);
    atomic_store_explicit(slot, hash >> VALUE_BITS << VALUE_BITS | value, memory_order_relaxed);
    return value;
}

struct wait_label java_wait_describe(jvmti_env *jvmti, jni_env *jni, bool at_monitor)
{
    struct wait_label label = {.reason = at_monitor ? EMBER_REASON_LOCK : 0};
    bool has_users_line = false;
    int32_t count = FRAMES_AT_ONCE;
    for (int32_t depth = 0; !has_users_line && count == FRAMES_AT_ONCE && depth < MAX_FRAMES;
         depth += count) {
        struct java_frame frames[FRAMES_AT_ONCE];
        if (JVMTI_GET_STACK_TRACE(jvmti)(jvmti, NULL, depth, FRAMES_AT_ONCE, frames, &count) != 0)
            break;
        /* HotSpot's interpreter has already stepped past `monitorenter`, to the next line. */
        if (at_monitor && depth == 0 && count > 0)
            frames[0].location--;
        for (int32_t i = 0; i < count && !has_users_line; i++) {
            const uint32_t value = look_up(jvmti, jni, frames[i]), role = value >> EMBER_SITE_BITS;
            has_users_line = role == ROLE_USER;
            if (has_users_line || (label.site == 0 && role != ROLE_PLUMBING))
                label.site = value & ((1U << EMBER_SITE_BITS) - 1);
            if (label.reason == 0 && role < ROLE_PLUMBING)
                label.reason = role;
        }
    }
    if (label.reason == 0)
        label.reason = EMBER_REASON_CONDITION;
    label.object = label.site; /* each thread parks on a condition of its own */
    return label;
}
