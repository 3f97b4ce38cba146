/* The runtime's use of the Boehm collector: recording its collections, and weak links. */
#ifndef SAMPLES_HEAP_H
#define SAMPLES_HEAP_H

#include <pthread.h>
#include <stdint.h>

#define GC_THREADS
#include <gc.h> /* also makes pthread_create() register its thread with the collector */

/* Call it once, on the main thread. */
void heap_init(void);

uint64_t heap_collections(void);

/* Returns `memory`, or ends the program if that is NULL. */
void *heap_check(void *memory) __attribute__((returns_nonnull));

/* A pointer that does not keep its object alive, and reads as NULL once that is collected. It must
 * be cleared before it is moved or freed. */
struct weak_link {
    GC_hidden_pointer hidden;
};

void weak_link_set(struct weak_link *link, void *object);
void *weak_link_get(struct weak_link *link);
void weak_link_clear(struct weak_link *link);

#endif
