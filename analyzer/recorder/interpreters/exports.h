/* What a file's symbols say about an interpreter or virtual machine inside it. Even a stripped
 * interpreter has these symbols, since its extension modules link to them. */
#ifndef ANALYZER_RECORDER_INTERPRETERS_EXPORTS_H
#define ANALYZER_RECORDER_INTERPRETERS_EXPORTS_H

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

enum interpreter_kind { INTERPRETER_NONE, INTERPRETER_PYTHON, INTERPRETER_JVM, INTERPRETER_NODE };

struct interpreter_exports {
    enum interpreter_kind kind;

    /* CPython's _PyRuntime, Py_Version and PyCode_Type, at the file's own addresses; or 0. */
    uint64_t runtime_address, runtime_bytes, version_address, code_type_address;

    /* The same for HotSpot's gHotSpotVMStructs and gHotSpotVMTypes. */
    uint64_t structs_address, types_address;
};

/* Whether a library has a name that makes its symbols worth reading. */
bool interpreter_may_be_library(const char *path);

/* "OpenBLAS" or the like for a library that keeps threads of its own for an interpreter; or NULL.
 */
const char *numerical_library_name(const char *path);

void interpreter_exports_add(struct interpreter_exports *exports, const char *name,
                             const GElf_Sym *symbol);

#endif
