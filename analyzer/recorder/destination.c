#include "recorder/destination.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "record/common/file.h"
#include "record/common/settings.h"
#include "record/common/system.h"

struct destination {
    char *path;
    bool is_new; /* there was no such file */

    GMutex lock; /* guards the rest */
    int fd, error;
    bool has_begun;
    uint64_t size_bytes;
};

/* Returns 0, an errno, or EBUSY for a file that another run is writing. */
static int claim(struct destination *destination, uint64_t run)
{
    struct stat status;
    destination->is_new = lstat(destination->path, &status) != 0;
    destination->fd = ember_file_open(destination->path);
    if (destination->fd < 0)
        return errno;
    if (ember_file_claim(destination->fd, run) == EMBER_CLAIM_IN_USE) {
        close(destination->fd);
        return EBUSY;
    }
    ember_file_share(destination->fd);
    return 0;
}

struct destination *destination_create(const char *pattern, uint64_t run, GError **error)
{
    char path[PATH_MAX] = "";
    const bool fits = ember_expand_path(pattern, (uint32_t)getpid(), path, sizeof path);
    struct destination opened = {.path = g_strdup(fits ? path : pattern)};
    int code = fits ? claim(&opened, run) : ENAMETOOLONG;
    if (code == EBUSY) {
        g_free(opened.path);
        opened.path = g_strdup_printf("%s.%d", path, getpid());
        command_warn("%s is in use, so this run is recorded in %s", path, opened.path);
        code = claim(&opened, run);
    }
    if (code != 0) {
        error_set(error, ERROR_FAILED, "cannot write %s: %s", opened.path, g_strerror(code));
        g_free(opened.path);
        return NULL;
    }
    struct destination *const destination = g_memdup2(&opened, sizeof opened);
    g_mutex_init(&destination->lock);
    return destination;
}

void destination_destroy(struct destination *destination)
{
    if (destination == NULL)
        return;
    if (destination->is_new && destination_size_bytes(destination) == 0)
        unlink(destination->path);
    if (destination->fd >= 0)
        close(destination->fd);
    g_mutex_clear(&destination->lock);
    g_free(destination->path);
    g_free(destination);
}

/* A file that cannot be renamed is written over. */
static int set_old_file_aside(struct destination *destination)
{
    struct stat status;
    destination->has_begun = true;
    if (fstat(destination->fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return 0;
    char path[PATH_MAX];
    g_autofree char *old =
        realpath(destination->path, path) != NULL ? g_strconcat(path, ".old", NULL) : NULL;
    /* A rename that replaces a file makes ext4 write the moved one to the disk at once. */
    if (old != NULL)
        unlink(old);
    if (old == NULL || rename(path, old) != 0)
        return ftruncate(destination->fd, 0) == 0 ? 0 : errno;

    const int fd = ember_file_open(path);
    if (fd < 0)
        return errno;
    fchmod(fd, status.st_mode & 0777);
    ember_file_share(fd);
    close(destination->fd);
    destination->fd = fd;
    return 0;
}

int destination_write(struct destination *destination, const uint8_t *bytes, size_t size_bytes)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&destination->lock);
    (void)locker;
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
    g_mutex_lock(&destination->lock);
    const int error = destination->error;
    g_mutex_unlock(&destination->lock);
    return error;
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
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&destination->lock);
    (void)locker;
    return destination->size_bytes;
}
