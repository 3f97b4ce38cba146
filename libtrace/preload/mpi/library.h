/* Reaches the program's MPI library, which this preload does not link: a process without MPI must
 * not get it loaded, and one with another MPI must keep its own.
 *
 * The wrappers are built against Open MPI, whose handles are pointers. Those of other libraries are
 * no wider, so they pass through unharmed as long as nothing looks into them. */
#ifndef EMBER_PRELOAD_MPI_LIBRARY_H
#define EMBER_PRELOAD_MPI_LIBRARY_H

#include <mpi.h>
#include <stdbool.h>

#include "preload/real.h"

/* Tells where a call came from, since a plugin's libraries can be found only through the plugin. */
void library_note_caller(const void *caller);

/* The next definition of a function, or a variable as the program sees it. NULL if there is none.
 */
void *library_function(const char *name);
void *library_variable(const char *name);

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
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)LIBRARY_CACHED(library_variable, #global))

static inline bool library_is_open_mpi(void)
{
    return MPI_COMM_WORLD != NULL;
}

#endif
