/* Wraps a library's function without exporting its name, for a library that has no symbol versions.
 * An export would tell a program that looks for the library, by dlsym or a weak symbol, that it is
 * there. */
#ifndef EMBER_PRELOAD_THREADS_IMPORTS_H
#define EMBER_PRELOAD_THREADS_IMPORTS_H

#include <link.h>
#include <stdbool.h>

/* Points every loaded module's import of `name` at `replacement`. Later modules are not changed. */
void imports_redirect(const char *name, void *replacement);

/* The same for one module, and for each import for which `choose` gives something but NULL. */
typedef void *imports_chooser(const char *name, void *user);
void imports_redirect_in(const struct dl_phdr_info *module, imports_chooser *choose, void *user);

/* Whether any loaded module imports `name`. */
bool imports_include(const char *name);

#endif
