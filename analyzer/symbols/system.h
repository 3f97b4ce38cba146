/* Tells the code that a user can change from the code that came with the system or the compiler. */
#ifndef ANALYZER_SYMBOLS_SYSTEM_H
#define ANALYZER_SYMBOLS_SYSTEM_H

#include <stdbool.h>

bool system_owns_module(const char *path);

/* Whether it came with the distribution, so that its user cannot rebuild it with -g. */
bool system_packages_module(const char *path);

bool system_owns_file(const char *path);

/* By its demangled name, for a runtime that was linked statically. */
bool system_owns_function(const char *name);

#endif
