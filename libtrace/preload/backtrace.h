/* The site of a wrapped call: a short backtrace, from which `record` later picks the user's line.
 *
 * Unwinding takes microseconds, so each thread remembers its latest call paths. A call comes by a
 * known path if it has the same stack pointer, and the same return addresses lie in the same words
 * of the stack. The unwinder runs on a side stack, and so needs no room on the thread's. */
#ifndef EMBER_PRELOAD_BACKTRACE_H
#define EMBER_PRELOAD_BACKTRACE_H

#include "preload/common.h"

enum { REMEMBERED_PATHS = 24 };

struct call_path {
    uint64_t call_hash, frames_hash;
    ember_site site;
    uint32_t count; /* of frames; 0 if there is no path here */
    uint16_t words_above_base[EMBER_MAX_FRAMES];
};

/* Belongs to one thread, and starts as all zero. */
struct site_cache {
    uintptr_t bottom, top; /* of the thread's stack */
    volatile bool busy;    /* against a signal handler */
    uint32_t generation;   /* how often dlclose had been called when the paths were found */
    uint32_t next;         /* the path to replace */
    struct call_path paths[REMEMBERED_PATHS];
};

/* Gives the bounds of the thread's own stack. A call made on any other stack is known by its caller
 * alone, since a coroutine's outermost frame may point anywhere. */
void site_set_stack(struct site_cache *cache, uintptr_t top, size_t size_bytes);

/* `caller` is the wrapper's return address. `preferred`, unless NULL, is another return address,
 * which names the site instead if it lies in the user's code. */
ember_site site_of_call(struct site_cache *cache, const void *caller, const void *preferred);

/* While a collector has threads stopped, one of them may hold the lock that guards new sites. So
 * while frozen, a site that this thread has not met before is 0. */
void site_freeze(bool frozen);

/* Call after dlclose, since other code may come to the same addresses. */
void site_forget_all(void);

#endif
