/* Reads a DWARF package: the .dwp file into which a program's split debug information is gathered.
 * libdw finds one by itself only from version 0.191. */
#ifndef ANALYZER_SYMBOLS_PACKAGE_H
#define ANALYZER_SYMBOLS_PACKAGE_H

#include <elfutils/libdw.h>
#include <stdbool.h>

struct package;

/* `dwarf` is the program's own, and must outlive the package. NULL if the file is no package. */
struct package *package_open(const char *path, Dwarf *dwarf);
void package_close(struct package *package);

/* Finds the root of the unit that a skeleton in the program stands for. It lasts as long as the
 * package. libdw does not know the two as a pair, so the caller must take two things from the
 * skeleton: the table of files, and the base address of range lists that set none. */
bool package_find_unit(struct package *package, Dwarf_Die *skeleton, Dwarf_Die *root);

#endif
