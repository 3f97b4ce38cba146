/* Has a function called when a thread ends. This is a pthread key that is created at its first use,
 * without pthread_once(), which a race detector would take for an ordering between the program's
 * threads. Safe in a signal handler. */
#ifndef EMBER_PRELOAD_EXIT_KEY_H
#define EMBER_PRELOAD_EXIT_KEY_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct exit_key {
    void (*destructor)(void *value);
    _Atomic uint32_t key_plus_one; /* 0 until it is created */
};

/* As pthread_setspecific(). False if the program has used up all keys. */
bool exit_key_set(struct exit_key *key, const void *value);

#endif
