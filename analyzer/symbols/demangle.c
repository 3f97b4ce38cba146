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
    return length > 0 ? g_strndup(symbol, length) : g_strdup(symbol);
}
