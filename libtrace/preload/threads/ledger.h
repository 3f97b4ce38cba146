/* What is known of threads and barriers, by their address. It is a cache without locks: with many
 * hundreds in use at once, an old entry can be pushed out, and its edges are then missing. */
#ifndef EMBER_PRELOAD_THREADS_LEDGER_H
#define EMBER_PRELOAD_THREADS_LEDGER_H

#include "preload/threads/common.h"

/* Whatever hands an object to another thread also orders these fields. */
struct ledger_entry {
    _Atomic uintptr_t object;
    _Atomic uint64_t number;   /* unique in the process */
    _Atomic uint64_t arrivals; /* at a barrier */
    _Atomic uint32_t parties;  /* of a barrier */
};

uint64_t ledger_fresh_number(void);

/* Replaces what was known of an earlier object at that address. */
void ledger_put(uintptr_t object, uint64_t number, uint32_t parties);

/* NULL if the object is not known. */
struct ledger_entry *ledger_find(uintptr_t object);

#endif
