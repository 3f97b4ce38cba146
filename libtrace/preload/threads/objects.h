/* Gives each thread and barrier a number, from which the keys of its edges are made, and finds that
 * by the object's address. It is a cache without locks: with many hundreds of objects in use at
 * once, an old entry can be pushed out, and its edges are then missing. */
#ifndef EMBER_PRELOAD_THREADS_OBJECTS_H
#define EMBER_PRELOAD_THREADS_OBJECTS_H

#include "preload/threads/common.h"

/* These need no ordering of their own: the program's hand-over of the object gives one. */
struct known_object {
    _Atomic uint64_t address_hash;
    _Atomic uint64_t number;   /* unique in the process */
    _Atomic uint64_t arrivals; /* at a barrier */
    _Atomic uint32_t parties;  /* of a barrier */
};

uint64_t objects_fresh_number(void);

/* Replaces what was known of an earlier object at that address. */
void objects_put(uintptr_t object, uint64_t number, uint32_t parties);

/* NULL if the object is not known. */
struct known_object *objects_find(uintptr_t object);

#endif
