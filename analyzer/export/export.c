#include "export/export.h"

#include <string.h>

static const struct export_form forms[] = {
    {".ember", export_ember},   {".json", export_chrome}, {".pftrace", export_perfetto},
    {".sqlite", export_sqlite}, {".csv", export_csv},     {".dot", export_dot},
};

const struct export_form *export_form_of(const char *path, GError **error)
{
    const char *extension = strrchr(path, '.');
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        if (extension != NULL && g_ascii_strcasecmp(extension, forms[i].extension) == 0)
            return &forms[i];
        g_string_append_printf(known, "%s%s", i > 0 ? ", " : "", forms[i].extension);
    }
    error_set(error, ERROR_USAGE, "%s: unknown extension; the known ones are %s", path, known->str);
    return NULL;
}
