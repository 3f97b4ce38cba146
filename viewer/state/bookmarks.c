#include <errno.h>
#include <glib/gstdio.h>
#include <inttypes.h>

#include "base/escape.h"
#include "state/document.h"

#define GROUP "bookmarks"

/* The file that holds a trace's bookmarks. It is named after the run's start time and pid, so that
 * the bookmarks survive when the trace is renamed or grows. Without a start time, the path is
 * used. */
static char *path_of(const struct document *document)
{
    const struct trace_metadata *metadata = document->loaded->metadata;
    const struct process_metadata *first = metadata->process_count > 0 ? metadata->processes : NULL;
    g_autofree char *run = first != NULL && first->wall_ns != 0
                               ? g_strdup_printf("%" PRIu64 " %" PRIu64 " %" PRId64, first->wall_ns,
                                                 first->pid, document->loaded->begin_ns)
                               : g_canonicalize_filename(document->path, NULL);
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, run, -1);
    return g_build_filename(g_get_user_data_dir(), "emberline", "bookmarks", name, NULL);
}

static void bookmark_clear(void *bookmark)
{
    g_free(((struct bookmark *)bookmark)->name);
}

void bookmarks_add(GArray *bookmarks, int64_t time_ns, const char *name)
{
    const struct bookmark bookmark = {time_ns, escape_bad_bytes(name)};
    guint at = bookmarks->len;

    while (at > 0 && g_array_index(bookmarks, struct bookmark, at - 1).time_ns >= time_ns)
        at--;
    if (at < bookmarks->len && g_array_index(bookmarks, struct bookmark, at).time_ns == time_ns)
        g_array_remove_index(bookmarks, at);
    g_array_insert_val(bookmarks, at, bookmark);
}

GArray *bookmarks_load(const struct document *document)
{
    GArray *bookmarks = g_array_new(FALSE, FALSE, sizeof(struct bookmark));
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autofree char *path = path_of(document);

    g_array_set_clear_func(bookmarks, bookmark_clear);
    g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, NULL);
    g_auto(GStrv) times = g_key_file_get_keys(file, GROUP, NULL, NULL);
    for (char **time = times; time != NULL && *time != NULL; time++) {
        g_autofree char *name = g_key_file_get_string(file, GROUP, *time, NULL);
        gint64 time_ns;
        if (name != NULL && g_ascii_string_to_signed(*time, 10, 0, INT64_MAX / 2, &time_ns, NULL))
            bookmarks_add(bookmarks, time_ns, name);
    }
    return bookmarks;
}

bool bookmarks_save(const struct document *document, GError **error)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autofree char *path = path_of(document);
    g_autofree char *folder = g_path_get_dirname(path);

    for (guint i = 0; i < document->bookmarks->len; i++) {
        const struct bookmark *bookmark = &g_array_index(document->bookmarks, struct bookmark, i);
        g_key_file_set_string(file, GROUP, label_of("%" PRId64, bookmark->time_ns).text,
                              bookmark->name);
    }
    if (g_mkdir_with_parents(folder, 0700) != 0)
        return error_set(error, ERROR_FAILED, "%s: %s", folder, g_strerror(errno));
    g_autofree char *text = g_key_file_to_data(file, NULL, NULL);
    return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, error);
}
