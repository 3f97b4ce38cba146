/* Open MPI's Fortran library stands between a Fortran program and the wrappers. It calls the PMPI_
 * functions, so in that one library those are redirected too. The return address of such a call
 * lies in the library, so the program's line takes a backtrace to find. */
#ifndef EMBER_PRELOAD_MPI_FORTRAN_H
#define EMBER_PRELOAD_MPI_FORTRAN_H

#include "preload/imports.h"
#include "record/emit.h"

bool fortran_is_library(const struct dl_phdr_info *module);

/* Remembers where the library lies. Call it before the library's imports are redirected. */
void fortran_note_library(const struct dl_phdr_info *module);

/* The site of a wrapper's caller, or of the Fortran code behind it. Call it during the wrapper. */
ember_site fortran_site_behind(const void *caller);

#endif
