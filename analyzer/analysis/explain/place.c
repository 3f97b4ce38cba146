#include "analysis/explain/place.h"

#include <glib.h>

#include "base/escape.h"

static bool has_line(const ember_site_info *info)
{
    return info->line != 0 && info->file[0] != '\0';
}

char *place_key(const ember_trace *trace, uint32_t site)
{
    const ember_site_info *info = ember_trace_site(trace, site);
    return has_line(info) ? g_strdup_printf("%u:%s", info->line, info->file)
                          : g_strconcat("0:", info->name, NULL);
}
