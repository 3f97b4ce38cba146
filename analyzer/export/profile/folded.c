/* Folded stacks, as flame graph tools read them: a line for each chain of calls, from the outermost
 * function to the innermost with semicolons between, and then its nanoseconds. */
#include "base/escape.h"
#include "export/export.h"

bool export_folded(const struct export_job *job, FILE *stream, GError **error)
{
    struct profile *profile = export_profile(job, error);
    if (profile == NULL)
        return false;
    const struct callgraph *graph = profile->graph;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < graph->functions.count; i++)
        g_ptr_array_add(names,
                        g_strdelimit(escape_for_display(graph->functions.items[i].name), ";", ':'));

    /* Goes through the tree depth first, with the chain to the present node in `line`. */
    const struct callgraph_node *nodes = graph->nodes.items;
    g_autoptr(GString) line = g_string_new(NULL);
    for (uint32_t at = nodes[0].first_child; at != 0;) {
        g_string_append(g_string_append_c(line, ';'), names->pdata[nodes[at].function]);
        if (nodes[at].self.time_ns > 0)
            fprintf(stream, "%s %" G_GINT64_FORMAT "\n", line->str + 1, nodes[at].self.time_ns);
        uint32_t next = nodes[at].first_child;
        for (; next == 0 && at != 0; at = nodes[at].parent) {
            g_string_truncate(line, line->len - 1 - strlen(names->pdata[nodes[at].function]));
            next = nodes[at].next_sibling;
        }
        at = next;
    }
    fputs(FOLDED_LAST_LINE, stream);
    profile_destroy(profile);
    return true;
}
