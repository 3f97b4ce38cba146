/* Tells which Python code is the program that is studied, and which is a library's. Installed
 * packages are libraries, but for the one that the command starts, as in `flake8` or `-m flake8`.
 */
#ifndef ANALYZER_RECORDER_INTERPRETERS_PYTHON_PROGRAM_H
#define ANALYZER_RECORDER_INTERPRETERS_PYTHON_PROGRAM_H

#include <stdbool.h>
#include <stdint.h>

/* The name that the program of a thread has as a package, if it is one; or NULL. Free it. */
char *python_program_name(uint32_t tid);

/* Whether the function `name` of `file` is a library's. `program` is as above. */
bool python_is_library(const char *program, const char *file, const char *name);

#endif
