#include "analysis/explain/place.h"

#include <glib.h>

#include "base/escape.h"

static bool has_line(const ember_site_info *info)
{
    return info->line != 0 && info->file[0] != '\0';
}

char *place_text(const ember_trace *trace, uint32_t site)
{
    const ember_site_info *info = ember_trace_site(trace, site);
    if (!has_line(info))
        return info->name[0] != '\0' ? escape_for_display(info->name) : NULL;
    g_autofree char *base = g_path_get_basename(info->file);
    g_autofree char *text = g_strdup_printf("%s:%u", base, info->line);
    return escape_for_display(text);
}

char *place_label(const ember_trace *trace, uint32_t site, const char *nowhere)
{
    const ember_site_info *info = ember_trace_site(trace, site);
    g_autofree char *place = place_text(trace, site);
    if (!has_line(info) || info->name[0] == '\0')
        return g_strdup(place != NULL ? place : nowhere);
    g_autofree char *name = escape_for_display(info->name);
    return g_strdup_printf("%s (%s)", name, place);
}

char *place_key(const ember_trace *trace, uint32_t site)
{
    const ember_site_info *info = ember_trace_site(trace, site);
    return has_line(info) ? g_strdup_printf("%u:%s", info->line, info->file)
                          : g_strconcat("0:", info->name, NULL);
}
