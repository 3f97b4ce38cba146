/* Opens a line in the user's editor. No shell is involved: the editor's command line is the user's
 * own, and the path is one more argument, which starts with a slash and so is no option. */
#include "state/view.h"

enum line_syntax { PLUS_LINE, PATH_AND_LINE, OPTION_AND_LINE };

/* Most editors take "+LINE PATH". These are the others. */
static const struct {
    const char *program;
    enum line_syntax syntax;
    const char *option; /* before the path or the line, or NULL */
} editors[] = {
    {"code", PATH_AND_LINE, "--goto"},   {"codium", PATH_AND_LINE, "--goto"},
    {"cursor", PATH_AND_LINE, "--goto"}, {"subl", PATH_AND_LINE, NULL},
    {"zed", PATH_AND_LINE, NULL},        {"hx", PATH_AND_LINE, NULL},
    {"kate", OPTION_AND_LINE, "--line"}, {"clion", OPTION_AND_LINE, "--line"},
    {"idea", OPTION_AND_LINE, "--line"},
};

char **editor_arguments(const char *editor, const char *path, uint32_t line, GError **error)
{
    char **words = NULL;
    int count = 0;

    g_assert(path[0] == '/');
    if (!g_shell_parse_argv(editor, &count, &words, error))
        return NULL;

    g_autofree char *program = g_path_get_basename(words[0]);
    enum line_syntax syntax = PLUS_LINE;
    words = g_renew(char *, words, (size_t)count + 4);
    for (size_t i = 0; i < G_N_ELEMENTS(editors); i++) {
        if (strcmp(program, editors[i].program) != 0)
            continue;
        syntax = editors[i].syntax;
        if (editors[i].option != NULL)
            words[count++] = g_strdup(editors[i].option);
    }
    if (syntax != PATH_AND_LINE)
        words[count++] = g_strdup_printf("%s%u", syntax == PLUS_LINE ? "+" : "", line);
    words[count++] =
        syntax == PATH_AND_LINE ? g_strdup_printf("%s:%u", path, line) : g_strdup(path);
    words[count] = NULL;
    return words;
}

static const char *users_editor(void)
{
    const char *visual = g_getenv("VISUAL"), *editor = g_getenv("EDITOR");
    return visual != NULL && visual[0] != '\0' ? visual : editor != NULL ? editor : "";
}

void source_edit(struct view *view)
{
    const struct listing *listing = source_listing(&view->source);
    const char *editor = users_editor();
    g_autoptr(GError) error = NULL;

    if (listing == NULL || listing->path == NULL) {
        view_set_message(view, listing == NULL ? "Click a finding, a function or a task first."
                                               : "The file is missing, so it cannot be edited.");
        return;
    }
    if (editor[0] == '\0') {
        view_set_message(view, "Set VISUAL or EDITOR to your editor, and start the viewer again.");
        return;
    }

    /* An editor that needs a terminal gets the one that the viewer was started in. */
    g_auto(GStrv) arguments = editor_arguments(editor, listing->path, view->source.line, &error);
    if (arguments != NULL &&
        g_spawn_async(NULL, arguments, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_CHILD_INHERITS_STDIN,
                      NULL, NULL, NULL, &error))
        view_set_message(view, "Opened line %u in %s.", view->source.line, arguments[0]);
    else
        view_set_message(view, "Cannot start the editor '%s': %s", editor, error->message);
}
