#include "runtimes/settings.h"

#include <string.h>

#include "runtimes/runtime.h"

/* glibc's malloc, which nearly every program uses. */
static const struct setting general_settings[] = {
    {FOR_CAUSE(PAGING), "MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=2147483647"},
    {FOR_CAUSE(PAGING), "MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=2147483647"},
    {0},
};

/* Returns the assignment as NAME=VALUE, and says whether it changes the environment. */
static char *expand(const char *assignment, uint32_t cores, bool *changes)
{
    const size_t name_length = strcspn(assignment, "+=");
    g_autofree char *name = g_strndup(assignment, name_length);
    g_autofree char *half = g_strdup_printf("%u", MAX(cores / 2, 1));
    g_autoptr(GString) value = g_string_new(strchr(assignment, '=') + 1);
    g_string_replace(value, "{half}", half, 0);
    const char *const present = g_getenv(name);
    if (assignment[name_length] == '+' && present != NULL && present[0] != 0)
        g_string_prepend(g_string_prepend_c(value, ' '), present);
    *changes |= g_strcmp0(present, value->str) != 0;
    return g_strconcat(name, "=", value->str, NULL);
}

static void add_settings(GPtrArray *chosen, const struct setting *settings, uint32_t causes,
                         uint32_t cores)
{
    for (; settings != NULL && settings->assignments != NULL; settings++) {
        char **words = NULL;
        if ((settings->causes & causes) == 0 ||
            !g_shell_parse_argv(settings->assignments, NULL, &words, NULL))
            continue;
        bool changes = false;
        for (char **word = words; *word != NULL; word++) {
            g_autofree char *written = *word;
            *word = expand(written, cores, &changes);
        }
        if (changes)
            g_ptr_array_add(chosen, words);
        else
            g_strfreev(words);
    }
}

GPtrArray *settings_to_try(const struct explanation *explanation)
{
    GPtrArray *const chosen = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    const GArray *const findings = explanation->findings;
    uint32_t all_causes = 0;
    for (guint i = 0; i < findings->len; i++)
        all_causes |= 1U << g_array_index(findings, struct finding, i).cause;
    add_settings(chosen, general_settings, all_causes, explanation->cores);

    for (size_t r = 0; runtimes[r] != NULL; r++) {
        uint32_t causes = 0;
        for (guint i = 0; i < findings->len; i++) {
            const struct finding *const finding = &g_array_index(findings, struct finding, i);
            if (runtime_is_used(runtimes[r], explanation->metadata) ||
                (finding->process < explanation->metadata->process_count &&
                 runtime_serves(runtimes[r], explanation, finding->process)))
                causes |= 1U << finding->cause;
        }
        add_settings(chosen, runtimes[r]->settings, causes, explanation->cores);
    }
    return chosen;
}
