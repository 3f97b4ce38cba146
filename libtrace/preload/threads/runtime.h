/* Tells whether code belongs to a runtime whose own use of threads is reported in other terms. */
#ifndef EMBER_PRELOAD_THREADS_RUNTIME_H
#define EMBER_PRELOAD_THREADS_RUNTIME_H

#include <stdbool.h>

enum runtime { RUNTIME_NONE, RUNTIME_OPENMP, RUNTIME_BOEHM, RUNTIME_COUNT };

/* Which runtime holds an address, if any. Takes no lock. */
enum runtime runtime_at(const void *code);

/* The same from the cache alone: RUNTIME_NONE also for a runtime that has not been looked up yet.
 */
enum runtime runtime_known_at(const void *code);

/* Whether a module's path is that of the recorder or of a preload. */
bool runtime_is_emberline(const char *path);

/* Call after dlclose, since other code may come to the same addresses. */
void runtime_forget_all(void);

#endif
