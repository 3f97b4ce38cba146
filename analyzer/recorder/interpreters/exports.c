#include "recorder/interpreters/exports.h"

#include <string.h>

bool interpreter_may_be_library(const char *path)
{
    return strstr(path, "/libpython") != NULL || strstr(path, "/libjvm.so") != NULL ||
           strstr(path, "/libnode.so") != NULL;
}

const char *numerical_library_name(const char *path)
{
    return strstr(path, "openblas") != NULL   ? "OpenBLAS"
           : strstr(path, "/libmkl_") != NULL ? "MKL"
           : strstr(path, "/libblis") != NULL ? "BLIS"
                                              : NULL;
}

void interpreter_exports_add(struct interpreter_exports *exports, const char *name,
                             const GElf_Sym *symbol)
{
    if (symbol->st_shndx == SHN_UNDEF)
        return;
    if (strcmp(name, "PyEval_EvalCode") == 0) {
        exports->kind = INTERPRETER_PYTHON;
    } else if (strcmp(name, "JNI_CreateJavaVM") == 0) {
        exports->kind = INTERPRETER_JVM;
    } else if (strcmp(name, "node_module_register") == 0) {
        exports->kind = INTERPRETER_NODE;
    } else if (strcmp(name, "_PyRuntime") == 0) {
        exports->runtime_address = symbol->st_value;
        exports->runtime_bytes = symbol->st_size;
    } else if (strcmp(name, "Py_Version") == 0) {
        exports->version_address = symbol->st_value;
    } else if (strcmp(name, "PyCode_Type") == 0) {
        exports->code_type_address = symbol->st_value;
    } else if (strcmp(name, "gHotSpotVMStructs") == 0) {
        exports->structs_address = symbol->st_value;
    } else if (strcmp(name, "gHotSpotVMTypes") == 0) {
        exports->types_address = symbol->st_value;
    }
}
