/* Tells whether code belongs to a runtime whose own use of threads is reported in other terms. */
#ifndef EMBER_PRELOAD_THREADS_RUNTIME_H
#define EMBER_PRELOAD_THREADS_RUNTIME_H

enum runtime { RUNTIME_NONE, RUNTIME_OPENMP, RUNTIME_BOEHM, RUNTIME_COUNT };

/* Takes no lock. */
enum runtime runtime_at(const void *code);

/* The same, but RUNTIME_NONE also where that would take a look-up. */
enum runtime runtime_known_at(const void *code);

/* Call after dlclose, since other code may come to the same addresses. */
void runtime_forget_all(void);

#endif
