#include "recorder/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/lock.h"
#include "base/output.h"
#include "record/common/file.h"
#include "record/common/settings.h"
#include "record/common/system.h"

struct destination {
    char *path;
    bool is_new; /* there was no such file */

    pthread_mutex_t lock; /* guards the rest */
    int fd, error;
    int pipe_fd; /* while `fd` is a scratch file in its place; else -1 */
    bool has_begun;
    uint64_t size_bytes;
};

/* This only reads, so it also tells of a file that could not be opened for writing. */
static bool is_foreign(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    if (!S_ISREG(status.st_mode))
        return S_ISBLK(status.st_mode);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    const bool foreign = ember_file_is_foreign(fd);
    close(fd);
    return foreign;
}

/* Returns 0, an errno, EBUSY for a file that another run is writing, or EEXIST for one that is no
 * trace. */
static int reserve(struct destination *destination, uint64_t run)
{
    struct stat status;
    destination->is_new = lstat(destination->path, &status) != 0;
    if (is_foreign(destination->path))
        return EEXIST;
    destination->fd = ember_file_open(destination->path);
    if (destination->fd < 0)
        return errno;
    const enum ember_reservation outcome = ember_file_reserve(destination->fd, run);
    if (outcome == EMBER_FILE_IN_USE || outcome == EMBER_FILE_FOREIGN) {
        close(destination->fd);
        return outcome == EMBER_FILE_IN_USE ? EBUSY : EEXIST;
    }
    ember_file_share(destination->fd);
    return 0;
}

/* The trace that this run will replace, with links followed, or NULL if there is none. */
static char *earlier_trace(const struct destination *destination)
{
    struct stat status;
    if (fstat(destination->fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return NULL;
    return realpath(destination->path, NULL);
}

/* Whether FILE.old is free, or holds a trace and is no link. */
static bool may_replace_old(const char *old)
{
    struct stat status;
    return lstat(old, &status) != 0 ||
           (S_ISREG(status.st_mode) && access(old, R_OK) == 0 && !is_foreign(old));
}

static bool check_old(const struct destination *destination, GError **error)
{
    g_autofree char *earlier = earlier_trace(destination);
    g_autofree char *old = earlier != NULL ? g_strconcat(earlier, ".old", NULL) : NULL;
    return old == NULL || may_replace_old(old) ||
           error_set(error, ERROR_REFUSED,
                     "the trace in %s would be kept as %s, which is %s; move that away, or choose "
                     "another name with -o",
                     destination->path, old, output_describe(old).text);
}

struct destination *destination_create(const char *pattern, uint64_t run,
                                       void (*warn)(const char *format, ...), GError **error)
{
    char path[PATH_MAX] = "";
    const bool fits = ember_expand_path(pattern, (uint32_t)getpid(), path, sizeof path);
    struct destination opened = {.path = g_strdup(fits ? path : pattern), .pipe_fd = -1};
    int code = fits ? reserve(&opened, run) : ENAMETOOLONG;
    if (code == EBUSY) {
        g_free(opened.path);
        opened.path = g_strdup_printf("%s.%d", path, getpid());
        warn("%s is in use, so this run is recorded in %s", path, opened.path);
        code = reserve(&opened, run);
    }
    if (code == EEXIST)
        error_set(error, ERROR_REFUSED,
                  "%s is %s, not a .ember trace; move it away, or choose another name with -o",
                  opened.path, output_describe(opened.path).text);
    else if (code != 0)
        error_set(error, ERROR_FAILED, "cannot write %s: %s", opened.path, g_strerror(code));
    if (code != 0) {
        g_free(opened.path);
        return NULL;
    }
    struct destination *const destination = g_memdup2(&opened, sizeof opened);
    pthread_mutex_init(&destination->lock, NULL);
    if (check_old(destination, error))
        return destination;
    destination_destroy(destination);
    return NULL;
}

void destination_destroy(struct destination *destination)
{
    if (destination == NULL)
        return;
    struct stat status;
    if (destination->is_new && lstat(destination->path, &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_size == 0)
        unlink(destination->path);
    if (destination->fd >= 0)
        close(destination->fd);
    if (destination->pipe_fd >= 0)
        close(destination->pipe_fd);
    pthread_mutex_destroy(&destination->lock);
    g_free(destination->path);
    g_free(destination);
}

/* Looks at both files again, as the program has had time to write to either. A trace that cannot be
 * set aside is written over. */
static int set_old_file_aside(struct destination *destination)
{
    destination->has_begun = true;
    if (ember_file_is_foreign(destination->fd))
        return EEXIST;
    g_autofree char *earlier = earlier_trace(destination);
    g_autofree char *old = earlier != NULL ? g_strconcat(earlier, ".old", NULL) : NULL;
    const bool may_keep = old != NULL && may_replace_old(old);
    /* A rename that replaces a file makes ext4 write the moved one to the disk at once. */
    if (may_keep)
        unlink(old);
    if (may_keep && rename(earlier, old) == 0) {
        const int fd = ember_file_open(earlier);
        if (fd < 0)
            return errno;
        ember_file_share(fd);
        close(destination->fd);
        destination->fd = fd;
    } else if (earlier != NULL && ftruncate(destination->fd, 0) != 0) {
        return errno;
    }
    ember_file_make_private(destination->fd);
    return 0;
}

int destination_write(struct destination *destination, const uint8_t *bytes, size_t size_bytes)
{
    HOLD_TO_END_OF_BLOCK(&destination->lock);
    if (!destination->has_begun)
        destination->error = set_old_file_aside(destination);
    if (destination->error == 0)
        destination->error = ember_write_all(destination->fd, bytes, size_bytes);
    if (destination->error == 0)
        destination->size_bytes += size_bytes;
    return destination->error;
}

int destination_error(struct destination *destination)
{
    pthread_mutex_lock(&destination->lock);
    const int error = destination->error;
    pthread_mutex_unlock(&destination->lock);
    return error;
}

bool destination_is_file(const struct destination *destination)
{
    struct stat status;
    return fstat(destination->fd, &status) == 0 && S_ISREG(status.st_mode);
}

bool destination_spool(struct destination *destination)
{
    const int scratch = output_scratch_fd(NULL);
    if (scratch < 0)
        return false;
    destination->pipe_fd = destination->fd;
    destination->fd = scratch;
    destination->has_begun = true;
    return true;
}

int destination_unspool(struct destination *destination)
{
    if (destination->pipe_fd < 0)
        return 0;
    g_autoptr(GMappedFile) spooled = g_mapped_file_new_from_fd(destination->fd, FALSE, NULL);
    return spooled == NULL
               ? ENOMEM
               : ember_write_all(destination->pipe_fd, g_mapped_file_get_contents(spooled),
                                 g_mapped_file_get_length(spooled));
}

int destination_reopen(const struct destination *destination)
{
    return fcntl(destination->fd, F_DUPFD_CLOEXEC, 0);
}

int destination_replace(struct destination *destination, const uint8_t *bytes, size_t size_bytes)
{
    const int fd = destination->fd;
    if ((fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)size_bytes) != 0 && errno != EOPNOTSUPP) ||
        fcntl(fd, F_SETFL, 0) != 0 || lseek(fd, 0, SEEK_SET) != 0)
        return errno;
    const int error = ember_write_all(fd, bytes, size_bytes);
    destination->size_bytes = size_bytes;
    return error == 0 && ftruncate(fd, (off_t)size_bytes) != 0 ? errno : error;
}

void destination_hand_over(struct destination *destination)
{
    set_old_file_aside(destination);
    close(destination->fd);
    destination->fd = -1;
}

const char *destination_path(const struct destination *destination)
{
    return destination->path;
}

uint64_t destination_size_bytes(struct destination *destination)
{
    struct stat status;
    if (destination->fd < 0)
        return stat(destination->path, &status) == 0 ? (uint64_t)status.st_size : 0;
    HOLD_TO_END_OF_BLOCK(&destination->lock);
    return destination->size_bytes;
}
