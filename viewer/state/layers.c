/* The names of the layers. */
#include "state/tracks.h"

static const struct {
    const char *name, *meaning;
} layers[LAYER_COUNT] = {
    [LAYER_ACTIVITY] = {"activity", "Activity"},
    [LAYER_LOST] = {"lost", "Lost cores"},
    [LAYER_MARKS] = {"marks", "Marks and bookmarks"},
    [LAYER_COMMANDS] = {"commands", "Commands"},
    [LAYER_THREADS] = {"threads", "Threads"},
    [LAYER_STACKS] = {"stacks", "Sampled stacks"},
    [LAYER_TASKS] = {"tasks", "Tasks, waits and spans"},
    [LAYER_LABELS] = {"labels", "Names on bars"},
    [LAYER_TICKS] = {"ticks", "Instant events"},
    [LAYER_CPUS] = {"cpus", "CPUs"},
    [LAYER_SPARKS] = {"sparks", "Sparks"},
    [LAYER_HEAP] = {"heap", "Heap"},
    [LAYER_COUNTERS] = {"counters", "Counters"},
    [LAYER_OWN_THREADS] = {"haskell", "The runtime's own threads"},
};

const char *layer_name(enum layer layer)
{
    return layers[layer].name;
}

const char *layer_meaning(enum layer layer)
{
    return layers[layer].meaning;
}

bool layers_parse(const char *text, uint32_t *chosen, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(text, ", ", -1);

    *chosen = 0;
    for (char **word = words; *word != NULL; word++) {
        uint32_t layer = 0;
        while (layer < LAYER_COUNT && g_ascii_strcasecmp(*word, layers[layer].name) != 0)
            layer++;
        if (layer < LAYER_COUNT) {
            *chosen |= UINT32_C(1) << layer;
        } else if (**word != '\0') {
            g_autoptr(GString) known = g_string_new(layers[0].name);
            for (layer = 1; layer < LAYER_COUNT; layer++)
                g_string_append_printf(known, ", %s", layers[layer].name);
            return error_set(error, ERROR_USAGE, "there is no track '%s': choose among %s", *word,
                             known->str);
        }
    }
    return true;
}
