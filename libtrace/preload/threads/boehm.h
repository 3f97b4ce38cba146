/* Collections of the Boehm collector, through its callback for collection events. A callback that
 * the program sets is kept, and is called first. */
#ifndef EMBER_PRELOAD_THREADS_BOEHM_H
#define EMBER_PRELOAD_THREADS_BOEHM_H

#include <stdbool.h>

/* From the constructor. A collector that is loaded later is noticed when it is initialized. */
void boehm_attach_if_linked(void);

/* Call from sem_init(), to notice a collector that came with a plugin. The collector makes a
 * semaphore while it starts up, before its first collection and without its lock. Wrapping dlopen
 * instead would change which folders a plugin is looked for in. */
void boehm_attach_if_caller(const void *caller);

/* Whether a thread that starts so is one of the collector's parallel markers. */
bool boehm_is_marker(const void *routine, const void *argument);

/* A marker is idle, except from a wake-up during a collection until it next waits. The last two do
 * nothing on other threads. */
void boehm_marker_begins(void);
void boehm_marker_wakes(void);
void boehm_marker_rests(void);

#endif
