#include "state/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct spool_fds {
    int from, to;
};

static gint open_count; /* atomic */

/* A failed write needs no report: the copy is then a cut-off trace, and the window says so. */
static void *copy(void *data)
{
    const struct spool_fds ends = *(struct spool_fds *)data;
    char bytes[1 << 16];

    g_free(data);
    for (ssize_t size; (size = TEMP_FAILURE_RETRY(read(ends.from, bytes, sizeof bytes))) > 0;) {
        if (write(ends.to, bytes, (size_t)size) != size)
            break;
    }
    g_atomic_int_add(&open_count, -1);
    return NULL;
}

bool spool_start(struct spool *spool, const char *source, GError **error)
{
    const bool is_input = strcmp(source, "-") == 0;
    g_autofree char *name = NULL;
    struct stat status;

    if (!is_input && (stat(source, &status) != 0 || !S_ISFIFO(status.st_mode)))
        return true;

    struct spool_fds ends = {.from = is_input ? STDIN_FILENO : open(source, O_RDONLY | O_CLOEXEC)};

    if (ends.from < 0)
        return error_set(error, ERROR_FAILED, "%s: %s", source, g_strerror(errno));
    ends.to = g_file_open_tmp("emberline-XXXXXX", &name, error);
    if (ends.to < 0)
        return false;
    unlink(name);
    g_snprintf(spool->path, sizeof spool->path, "/dev/fd/%d", ends.to);
    g_atomic_int_inc(&open_count);
    g_thread_unref(g_thread_new("spool", copy, g_memdup2(&ends, sizeof ends)));
    return true;
}

bool spool_is_empty_and_open(const struct spool *spool)
{
    struct stat status;

    return stat(spool->path, &status) == 0 && status.st_size == 0 &&
           g_atomic_int_get(&open_count) > 0;
}
