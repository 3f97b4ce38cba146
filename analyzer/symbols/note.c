#include "symbols/note.h"

#include <glib.h>
#include <stdbool.h>

enum { MODULES_IN_NOTE = 4 };

struct note {
    GPtrArray *not_built, *unreadable;
    bool needs_debug_package;
};

struct note *note_create(void)
{
    struct note *note = g_new(struct note, 1);
    *note = (struct note){g_ptr_array_new(), g_ptr_array_new(), false};
    return note;
}

void note_destroy(struct note *note)
{
    g_ptr_array_unref(note->not_built);
    g_ptr_array_unref(note->unreadable);
    g_free(note);
}

void note_add(struct note *note, enum missing_lines reason, const char *module_name)
{
    GPtrArray *names = reason == LINES_NOT_BUILT ? note->not_built : note->unreadable;
    if (reason == LINES_IN_DEBUG_PACKAGE)
        note->needs_debug_package = true;
    else if (!g_ptr_array_find(names, module_name, NULL))
        g_ptr_array_add(names, (void *)module_name);
}

static int by_name(const void *left, const void *right)
{
    return g_strcmp0(*(const char *const *)left, *(const char *const *)right);
}

/* Appends a sentence about `names`, if there are any, and empties them. They are sorted, so that
 * processes of one program give equal notes. */
static void take_sentence(GString *text, GPtrArray *names, const char *remedy)
{
    if (names->len == 0)
        return;
    g_ptr_array_sort(names, by_name);
    g_string_append(text, text->len > 0 ? " No source lines for " : "No source lines for ");
    for (guint i = 0; i < MIN(names->len, MODULES_IN_NOTE); i++)
        g_string_append_printf(text, "%s%s", i > 0 ? ", " : "", (const char *)names->pdata[i]);
    if (names->len > MODULES_IN_NOTE)
        g_string_append_printf(text, " and %u more", names->len - MODULES_IN_NOTE);
    g_string_append_printf(text, ": %s.", remedy);
    g_ptr_array_set_size(names, 0);
}

char *note_take(struct note *note)
{
    /* The same words for every such program, so that a script's many notes are one. */
    GString *text = g_string_new(
        note->needs_debug_package
            ? "No source lines for the system's own programs: install their debug symbols."
            : "");
    note->needs_debug_package = false;
    take_sentence(text, note->not_built, "build with -g, and do not strip");
    take_sentence(text, note->unreadable, "deleted, rebuilt or unreadable since the run began");
    return g_string_free(text, text->len == 0);
}
