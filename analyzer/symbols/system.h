/* Tells the code that a user can change from the code that came with the system or the compiler. */
#ifndef ANALYZER_SYMBOLS_SYSTEM_H
#define ANALYZER_SYMBOLS_SYSTEM_H

#include <stdbool.h>

/* Whether a module is the C library, a language's runtime, or the recorder. */
bool system_owns_module(const char *path);

/* Whether a module is part of OpenMP, TBB or MPI. */
bool system_is_parallel_runtime(const char *path);

/* Whether a module is one of the libraries that `record` puts into a program. */
bool system_is_preload(const char *path);

/* Whether a module came with the distribution, so that its user cannot rebuild it with -g. The
 * second is true only of shared libraries, since a packaged program is still the one that is
 * studied. */
bool system_packages_module(const char *path);
bool system_packages_library(const char *path);

/* Whether a source file is a system header, or part of a toolchain or a package cache. */
bool system_owns_file(const char *path);

/* Whether a demangled name is a runtime's. This finds a runtime that was linked statically. */
bool system_owns_function(const char *name);

/* A Python file that belongs to the standard library or to an installed package. */
bool system_owns_script(const char *path);

#endif
