#include "state/prompt.h"

#include "state/view.h"

enum { MAX_TEXT_BYTES = 4096, MAX_CHOICES = 1000 };

void prompt_init(struct prompt *prompt)
{
    *prompt = (struct prompt){.text = g_string_new(NULL),
                              .choices = g_ptr_array_new_with_free_func(g_free)};
}

void prompt_finish(struct prompt *prompt)
{
    g_string_free(prompt->text, TRUE);
    g_ptr_array_unref(prompt->choices);
    g_free(prompt->sought);
}

bool prompt_lists(const struct view *view)
{
    return view->prompt.kind == PROMPT_OPEN || view->prompt.kind == PROMPT_ADD;
}

static size_t folder_length(const GString *text)
{
    const char *slash = strrchr(text->str, '/');
    return slash != NULL ? (size_t)(slash + 1 - text->str) : 0;
}

static char *expand_home(const char *path)
{
    return g_str_has_prefix(path, "~/") ? g_build_filename(g_get_home_dir(), path + 2, NULL)
                                        : g_strdup(path);
}

/* Traces first, then folders, then the rest. */
static int rank_of(const char *name)
{
    return g_str_has_suffix(name, ".ember") || g_str_has_suffix(name, ".eventlog") ? 0
           : g_str_has_suffix(name, "/")                                           ? 1
                                                                                   : 2;
}

static int by_rank(const void *a, const void *b)
{
    const char *left = *(char *const *)a, *right = *(char *const *)b;
    return rank_of(left) != rank_of(right) ? rank_of(left) - rank_of(right) : strcmp(left, right);
}

static void list_choices(struct prompt *prompt)
{
    const char *start = prompt->text->str + folder_length(prompt->text);
    g_autofree char *typed = g_strndup(prompt->text->str, folder_length(prompt->text));
    g_autofree char *folder = expand_home(typed[0] != '\0' ? typed : ".");
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);

    if (start[0] == '\0' && dir != NULL)
        g_ptr_array_add(prompt->choices, g_strdup("../"));
    for (const char *name; dir != NULL && prompt->choices->len < MAX_CHOICES &&
                           (name = g_dir_read_name(dir)) != NULL;) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (g_str_has_prefix(name, start) && (name[0] != '.' || start[0] == '.'))
            g_ptr_array_add(
                prompt->choices,
                g_strconcat(name, g_file_test(path, G_FILE_TEST_IS_DIR) ? "/" : "", NULL));
    }
    g_ptr_array_sort(prompt->choices, by_rank);
}

static void changed(struct view *view)
{
    struct prompt *prompt = &view->prompt;

    prompt->replaces = prompt->overwrites = false;
    prompt->scroll = 0;
    g_clear_pointer(&view->message, g_free);
    g_ptr_array_set_size(prompt->choices, 0);
    if (prompt_lists(view))
        list_choices(prompt);
    else if (prompt->kind == PROMPT_FILTER)
        rows_filter(view, prompt->text->str);
    else if (prompt->kind == PROMPT_FUNCTION)
        code_search(view, prompt->text->str);
}

void prompt_open(struct view *view, enum prompt_kind kind)
{
    struct prompt *prompt = &view->prompt;
    const struct document *document = view_document(view);
    const char *before = kind == PROMPT_SEARCH     ? prompt->sought
                         : kind == PROMPT_FILTER   ? view->row_filter
                         : kind == PROMPT_FUNCTION ? view->code.sought
                                                   : NULL;

    view->overlay = OVERLAY_PROMPT;
    prompt->kind = kind;
    g_string_assign(prompt->text, before != NULL ? before : "");
    if (kind == PROMPT_EXPORT) {
        const char *dot = strrchr(document->name, '.');
        g_string_append_len(prompt->text, document->name, dot != NULL ? dot - document->name : -1);
        g_string_append(prompt->text, ".png");
    }
    changed(view);
    prompt->replaces = true;
}

void prompt_type(struct view *view, const char *text)
{
    struct prompt *prompt = &view->prompt;
    const size_t length = strcspn(text, "\r\n");

    if (prompt->replaces)
        g_string_truncate(prompt->text, 0);
    if (prompt->text->len + length <= MAX_TEXT_BYTES)
        g_string_append_len(prompt->text, text, (gssize)length);
    changed(view);
}

static void accept_file(struct view *view)
{
    GString *text = view->prompt.text;
    g_autofree char *path = expand_home(text->str);

    if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
        g_autofree char *folder = g_canonicalize_filename(path, NULL);
        g_string_printf(text, "%s%s", folder, strcmp(folder, "/") != 0 ? "/" : "");
        changed(view);
    } else if (text->len > 0) {
        view->overlay = OVERLAY_NONE;
        document_open(view, view->prompt.kind == PROMPT_ADD ? view->document_count : view->active,
                      path);
    }
}

static void accept_export(struct view *view)
{
    g_autofree char *path = expand_home(view->prompt.text->str);

    if (g_file_test(path, G_FILE_TEST_EXISTS) && !view->prompt.overwrites) {
        view->prompt.overwrites = true;
        view_set_message(view, "%s exists. Press Enter again to replace it.", path);
        return;
    }
    view->overlay = OVERLAY_NONE;
    g_free(view->export_path);
    view->export_path = g_steal_pointer(&path);
}

static void accept_search(struct view *view, bool backwards)
{
    struct prompt *prompt = &view->prompt;
    char *sought = g_strstrip(g_strdup(prompt->text->str));

    prompt->found &= g_strcmp0(sought, prompt->sought) == 0;
    g_free(prompt->sought);
    prompt->sought = sought;
    view->overlay = OVERLAY_NONE;
    search_again(view, backwards);
}

void prompt_choose(struct view *view, uint32_t choice)
{
    struct prompt *prompt = &view->prompt;

    if (choice >= prompt->choices->len)
        return;
    g_string_truncate(prompt->text, folder_length(prompt->text));
    g_string_append(prompt->text, prompt->choices->pdata[choice]);
    accept_file(view);
}

/* Tab completion: extends the text to the longest prefix that all the choices share. */
static void complete(struct view *view)
{
    struct prompt *prompt = &view->prompt;
    if (prompt->choices->len == 0)
        return;

    const char *first = prompt->choices->pdata[0];
    size_t length = strlen(first);
    for (guint i = 1; i < prompt->choices->len; i++) {
        while (strncmp(first, prompt->choices->pdata[i], length) != 0)
            length--;
    }
    g_string_truncate(prompt->text, folder_length(prompt->text));
    g_string_append_len(prompt->text, first, (gssize)length);
    changed(view);
}

bool prompt_key(struct view *view, const char *key)
{
    struct prompt *prompt = &view->prompt;
    const char *text = prompt->text->str;

    if (strcmp(key, "Backspace") == 0 || strcmp(key, "Ctrl+U") == 0) {
        const char *last = g_utf8_find_prev_char(text, text + prompt->text->len);
        g_string_truncate(prompt->text, last != NULL && key[0] == 'B' && !prompt->replaces
                                            ? (gsize)(last - text)
                                            : 0);
        changed(view);
    } else if (strcmp(key, "Tab") == 0) {
        complete(view);
    } else if (!g_str_has_suffix(key, "Return")) {
        return !g_str_has_prefix(key, "Ctrl+") && strcmp(key, "Escape") != 0;
    } else if (prompt->kind == PROMPT_SEARCH) {
        accept_search(view, g_str_has_prefix(key, "Shift+"));
    } else if (prompt->kind == PROMPT_BOOKMARK) {
        view->overlay = OVERLAY_NONE;
        marks_add(view, text);
    } else if (prompt->kind == PROMPT_EXPORT) {
        accept_export(view);
    } else if (prompt_lists(view)) {
        accept_file(view);
    } else {
        view->overlay = OVERLAY_NONE;
    }
    return true;
}
