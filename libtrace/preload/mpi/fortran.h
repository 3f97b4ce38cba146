/* Open MPI's Fortran library calls the PMPI_ functions, and so would pass the wrappers by.
 * Exporting those names too would put this preload under every other tool, so that one library's
 * imports are redirected instead. */
#ifndef EMBER_PRELOAD_MPI_FORTRAN_H
#define EMBER_PRELOAD_MPI_FORTRAN_H

#include "record/emit.h"

/* Does nothing if that library is not loaded, or has been redirected. */
void fortran_redirect(void);

/* The site of a wrapper's caller, or of the Fortran code behind it. Call it during the wrapper. */
ember_site fortran_site_behind(const void *caller);

#endif
