/* Reads and changes what the loaded modules import and define, straight from their ELF tables.
 *
 * Redirecting an import wraps a function without exporting its name. That is the way for a library
 * that has no symbol versions: an export would tell a program that looks for the library, by
 * dlsym() or a weak reference, that it is there.
 *
 * Unlike dlopen() and dlsym(), nothing here runs a constructor or touches dlerror(). The functions
 * that search all modules call dl_iterate_phdr(), and so are not for signal handlers. */
#ifndef EMBER_PRELOAD_IMPORTS_H
#define EMBER_PRELOAD_IMPORTS_H

#include <link.h>
#include <stdbool.h>

/* One place where a module refers to a symbol through the loader. */
struct import {
    const char *name;
    const void *target; /* where it points now: into the module itself, until it is first called */
    bool is_function;   /* as far as the module knew when it was linked */
    bool is_also_defined; /* by the same module, as a default that another may replace */
};

/* Returns what an import should point at, or NULL to leave it. */
typedef void *imports_chooser(const struct import *import, void *user);

/* Offers each of a module's imports to `choose`. */
void imports_redirect_in(const struct dl_phdr_info *module, imports_chooser *choose, void *user);

/* Points every loaded module's import of `name` at `replacement`. Later modules are not changed. */
void imports_redirect(const char *name, void *replacement);

/* Whether a module imports `name`, and whether any loaded module does. */
bool module_imports(const struct dl_phdr_info *module, const char *name);
bool imports_include(const char *name);

/* The address of the function or variable that a module exports as `name`, or NULL. */
void *module_definition(const struct dl_phdr_info *module, const char *name);

bool module_holds(const struct dl_phdr_info *module, const void *address);

/* Finds the module that holds an address. */
bool module_at(const void *address, struct dl_phdr_info *module);

/* Finds the first module that exports `name`. */
bool module_defining(const char *name, struct dl_phdr_info *module);

/* Finds a module by its place in the order of loading. Unlike the callback of dl_iterate_phdr(), a
 * loop over this may open libraries. */
bool module_numbered(size_t index, struct dl_phdr_info *module);

#endif
