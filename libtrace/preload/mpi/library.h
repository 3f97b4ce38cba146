/* Reaches the program's MPI library, which this preload does not link: a process without MPI must
 * not get it loaded, and one with another MPI must keep its own. */
#ifndef EMBER_PRELOAD_MPI_LIBRARY_H
#define EMBER_PRELOAD_MPI_LIBRARY_H

#include <mpi.h>

#include "preload/imports.h"
#include "preload/real.h"

/* Searches the loaded modules for the library, and returns whether there is one. The first call
 * must come before any dlopen(). The functions below answer for the latest search. */
bool library_find(void);

/* The wrappers are built against Open MPI, and must not look at another library's handles. */
bool library_is_open_mpi(void);

/* Keeps the library loaded, so that addresses within it stay valid. */
void library_pin(void);

/* The function that a wrapper passes its call on to: the library's, or that of a profiling tool
 * which the program was linked against. NULL if there is none. */
void *library_function(const char *name);

/* The first definition in any module, which for a variable may be the executable's copy. */
void *library_first_definition(const char *name);

static inline void *library_cached(void *_Atomic *cache, void *(*find)(const char *),
                                   const char *name)
{
    /* Relaxed: racing threads store the same address, of something that the loader has set up. */
    void *address = atomic_load_explicit(cache, memory_order_relaxed);
    if (address == NULL) {
        address = find(name);
        atomic_store_explicit(cache, address, memory_order_relaxed);
    }
    return address;
}

#define LIBRARY_CACHED(find, name)                                                                 \
    __extension__({                                                                                \
        static void *_Atomic library_address;                                                      \
        library_cached(&library_address, find, name);                                              \
    })

/* A wrapper calls NEXT(MPI_Send), so that other tools still see the call. The preload's own calls
 * are NEXT(PMPI_Send), so that they don't. */
#define NEXT(name) __extension__((__typeof__(&(name)))LIBRARY_CACHED(library_function, #name))

/* MPI_COMM_WORLD and its like are addresses of the library's variables. */
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global)                                                       \
    ((type)LIBRARY_CACHED(library_first_definition, #global))

#endif
