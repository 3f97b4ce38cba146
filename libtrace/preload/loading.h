/* Shows a preload each module as it is loaded, so that the preload can redirect the module's
 * imports. It also writes an `unseen` event for each module that imports a function of the runtime
 * which the preload does not know.
 *
 * A preload that is built with loading.c defines the first three functions. They may be called
 * before any constructor, and with the loader's lock held. The first node of the preload's version
 * script must be EMBERLINE_LOADING, and must export __gmon_start__. */
#ifndef EMBER_PRELOAD_LOADING_H
#define EMBER_PRELOAD_LOADING_H

#include "preload/imports.h"

/* Whether the runtime is among the loaded modules. Until it is, the others are not called. The
 * first call comes before any dlopen(). */
bool loading_finds_runtime(void);

/* Called for a module that is new, or that was loaded before the runtime. */
void loading_redirect(const struct dl_phdr_info *module);

/* Whether a module's import is a function of the runtime of which the preload knows nothing. */
bool loading_is_unknown(const struct dl_phdr_info *module, const char *name);

/* For lists of known functions. A pattern is a shell's, such as "MPI_Type_*". */
typedef char loading_pattern[32];
bool loading_matches(const char *name, const loading_pattern *patterns, size_t count);

#endif
