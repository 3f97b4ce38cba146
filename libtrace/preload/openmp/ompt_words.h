/* A map from an address to a word, for when the runtime's own words belong to another OMPT tool.
 * Any thread may call it. It uses nothing that a race detector would take for synchronization. */
#ifndef EMBER_PRELOAD_OPENMP_OMPT_WORDS_H
#define EMBER_PRELOAD_OPENMP_OMPT_WORDS_H

#include <stdint.h>

/* 0 if the key is absent. */
uint64_t ompt_words_get(uintptr_t key);

/* A word of 0 removes the key. Without memory, a new key is left out. */
void ompt_words_set(uintptr_t key, uint64_t word);

#endif
