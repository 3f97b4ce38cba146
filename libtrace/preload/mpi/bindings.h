/* The libraries that stand between a Fortran or C++ program and MPI's C functions. They may call
 * the PMPI_ functions, so in these libraries those are redirected too. The return address of such a
 * call lies in the library, so the program's line takes a backtrace to find. */
#ifndef EMBER_PRELOAD_MPI_BINDINGS_H
#define EMBER_PRELOAD_MPI_BINDINGS_H

#include "preload/imports.h"
#include "record/emit.h"

bool bindings_are_in(const struct dl_phdr_info *module);

/* Remembers where such a library lies. Call it before the library's imports are redirected. */
void bindings_note(const struct dl_phdr_info *module);

/* The site of a wrapper's caller, or of the program's code behind it. Call it during the wrapper.
 */
ember_site bindings_site_behind(const void *caller);

/* Turns a Fortran symbol such as mpi_send_f08_ into MPI_Send. False if it is no such symbol. */
bool bindings_name_in_c(const char *symbol, char *name, size_t size);

#endif
