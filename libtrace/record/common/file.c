#include "record/common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/block.h"
#include "record/common/system.h"

/* How long a pipe's reader, or a process that has just made the file, is waited for. */
enum { PIPE_PATIENCE_MS = 2000, RESERVE_PATIENCE_MS = 200 };

static void pause_a_millisecond(void)
{
    _Atomic uint32_t never = 0;
    ember_futex_wait(&never, 0, EMBER_MS);
}

int ember_file_open(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || S_ISREG(status.st_mode))
        return ember_open(path, O_RDWR | O_CREAT | O_APPEND);

    for (int waited_ms = 0;; waited_ms++) {
        const int fd = ember_open(path, O_WRONLY | O_NONBLOCK);
        if (fd >= 0)
            fcntl(fd, F_SETFL, 0);
        if (fd >= 0 || errno != ENXIO || !S_ISFIFO(status.st_mode) || waited_ms == PIPE_PATIENCE_MS)
            return fd;
        pause_a_millisecond();
    }
}

bool ember_file_is_foreign(int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || S_ISBLK(status.st_mode))
        return true;
    if (!S_ISREG(status.st_mode))
        return false;
    /* The file's bytes are laid over a sound header, so that a trace cut off early passes too. */
    uint8_t bytes[EMBER_MAX_HEADER_BYTES];
    ember_header_encode(&(struct ember_header){0}, bytes);
    return pread(fd, bytes, EMBER_SYNC_BYTES, 0) < 0 || !ember_header_may_start(bytes);
}

void ember_file_make_private(int fd)
{
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        fchmod(fd, S_IRUSR | S_IWUSR);
}

/* A file system without locks gives every caller the lock. */
static bool lock(int fd, short type)
{
    struct flock whole = {.l_type = type, .l_whence = SEEK_SET};
    return fcntl(fd, F_OFD_SETLK, &whole) == 0 || (errno != EAGAIN && errno != EACCES);
}

static bool is_of_run(int fd, uint64_t run)
{
    uint8_t bytes[EMBER_HEADER_BYTES];
    struct ember_header header;
    return pread(fd, bytes, sizeof bytes, 0) == sizeof bytes &&
           ember_header_decode(bytes, sizeof bytes, &header) &&
           memcmp(header.stream.bytes, &run, sizeof run) == 0;
}

enum ember_reservation ember_file_reserve(int fd, uint64_t run)
{
    struct stat status;
    if (ember_file_is_foreign(fd))
        return EMBER_FILE_FOREIGN;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return EMBER_FILE_JOINED;

    for (int waited_ms = 0; waited_ms < RESERVE_PATIENCE_MS; waited_ms++) {
        if (lock(fd, F_WRLCK)) {
            if (!is_of_run(fd, run))
                return EMBER_FILE_ALONE;
            ember_file_share(fd);
            return EMBER_FILE_JOINED;
        }
        if (lock(fd, F_RDLCK))
            return is_of_run(fd, run) ? EMBER_FILE_JOINED : EMBER_FILE_IN_USE;
        pause_a_millisecond();
    }
    return EMBER_FILE_IN_USE;
}

void ember_file_share(int fd)
{
    lock(fd, F_RDLCK);
}
