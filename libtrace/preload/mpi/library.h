/* Reaches the program's MPI library, which this preload does not link: a process without MPI must
 * not get it loaded, and one with another MPI must keep its own. */
#ifndef EMBER_PRELOAD_MPI_LIBRARY_H
#define EMBER_PRELOAD_MPI_LIBRARY_H

#include "preload/imports.h"
#include "preload/real.h"

/* Searches the loaded modules for the library, and returns whether there is one. The first call
 * must come before any dlopen(). The functions below answer for the latest search. */
bool library_find(void);

/* The libraries of one family agree on their handles, statuses and constants. MPICH's includes
 * Intel MPI, MVAPICH and Cray's. LIBRARY_OTHER also stands for one that is older than MPI 3. */
enum library_family { LIBRARY_OTHER, LIBRARY_OPEN_MPI, LIBRARY_MPICH };
enum library_family library_family(void);

/* Keeps the library loaded, so that addresses within it stay valid. */
void library_pin(void);

/* The function that a wrapper passes its call on to: the library's, or that of a profiling tool
 * which the program was linked against. NULL if there is none. */
void *library_function(const char *name);

/* The first definition in any module, which for a variable may be the executable's copy. */
void *library_first_definition(const char *name);

/* Stores find(name) in the cache, and returns it. */
__attribute__((cold)) void *library_fill(void *_Atomic *cache, void *(*find)(const char *),
                                         const char *name);

/* Relaxed: racing threads store the same address, of something that the loader has set up. */
#define LIBRARY_CACHED(find, name)                                                                 \
    __extension__({                                                                                \
        static void *_Atomic library_cache;                                                        \
        void *const library_address = atomic_load_explicit(&library_cache, memory_order_relaxed);  \
        library_address != NULL ? library_address : library_fill(&library_cache, find, name);      \
    })

#endif
