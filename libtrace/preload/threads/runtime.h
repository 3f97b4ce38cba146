/* Tells whether code belongs to a runtime whose own use of threads is reported in other terms. */
#ifndef EMBER_PRELOAD_THREADS_RUNTIME_H
#define EMBER_PRELOAD_THREADS_RUNTIME_H

enum runtime { RUNTIME_NONE, RUNTIME_OPENMP, RUNTIME_BOEHM };

/* Takes no lock. */
enum runtime runtime_at(const void *code);

#endif
