#include "symbols/demangle.h"

#include <glib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>

char *demangle(const char *symbol)
{
    return cplus_demangle(symbol, DMGL_AUTO | DMGL_ANSI);
}

char *demangle_or_trim(const char *symbol)
{
    char *name = demangle(symbol);
    if (name != NULL)
        return name;
    const size_t length = strcspn(symbol, ".@");
    /* GNU Fortran writes a module's procedure as __module_MOD_procedure. */
    const char *in_module = g_strstr_len(symbol, (gssize)length, "_MOD_");
    if (in_module != NULL && g_str_has_prefix(symbol, "__"))
        return g_strndup(in_module + strlen("_MOD_"),
                         length - (size_t)(in_module - symbol) - strlen("_MOD_"));
    return length > 0 ? g_strndup(symbol, length) : g_strdup(symbol);
}
