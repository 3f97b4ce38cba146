#include "export/tables/database.h"

#include <errno.h>
#include <glib.h>
#include <stddef.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct file {
    sqlite3_file base;
    struct database *database;
};

static struct database *database_of(sqlite3_file *file)
{
    return ((struct file *)file)->database;
}

static int file_close(sqlite3_file *file)
{
    (void)file;
    return SQLITE_OK;
}

static int file_read(sqlite3_file *file, void *bytes, int size, sqlite3_int64 offset)
{
    const ssize_t got = pread(database_of(file)->fd, bytes, (size_t)size, offset);
    if (got < 0)
        return SQLITE_IOERR_READ;
    memset((char *)bytes + got, 0, (size_t)(size - got));
    return got == size ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

static int file_write(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset)
{
    struct database *database = database_of(file);
    for (ssize_t done = 0; done < size;) {
        const ssize_t written =
            pwrite(database->fd, (const char *)bytes + done, (size_t)(size - done), offset + done);
        if (written < 0) {
            database->write_errno = errno;
            return SQLITE_IOERR_WRITE;
        }
        done += written;
    }
    return SQLITE_OK;
}

static int file_truncate(sqlite3_file *file, sqlite3_int64 size)
{
    return ftruncate(database_of(file)->fd, size) == 0 ? SQLITE_OK : SQLITE_IOERR_TRUNCATE;
}

static int file_size(sqlite3_file *file, sqlite3_int64 *size)
{
    struct stat status;
    if (fstat(database_of(file)->fd, &status) != 0)
        return SQLITE_IOERR_FSTAT;
    *size = status.st_size;
    return SQLITE_OK;
}

/* For syncing, which the file's owner does, and for locking, as nobody else can see the file. */
static int file_agree(sqlite3_file *file, int how)
{
    (void)how;
    return file_close(file);
}

static int file_is_reserved(sqlite3_file *file, int *reserved)
{
    *reserved = 0;
    return file_close(file);
}

static int file_control(sqlite3_file *file, int operation, void *argument)
{
    (void)file, (void)operation, (void)argument;
    return SQLITE_NOTFOUND;
}

/* For the sector size and the device's guarantees, where 0 is the default. */
static int file_zero(sqlite3_file *file)
{
    (void)file;
    return 0;
}

static const sqlite3_io_methods methods = {
    .iVersion = 1,
    .xClose = file_close,
    .xRead = file_read,
    .xWrite = file_write,
    .xTruncate = file_truncate,
    .xSync = file_agree,
    .xFileSize = file_size,
    .xLock = file_agree,
    .xUnlock = file_agree,
    .xCheckReservedLock = file_is_reserved,
    .xFileControl = file_control,
    .xSectorSize = file_zero,
    .xDeviceCharacteristics = file_zero,
};

/* Other files are the temporary ones in which SQLite sorts. */
static int vfs_open(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *got)
{
    if ((flags & SQLITE_OPEN_MAIN_DB) == 0) {
        sqlite3_vfs *usual = sqlite3_vfs_find(NULL);
        return usual->xOpen(usual, name, file, flags, got);
    }
    *(struct file *)file =
        (struct file){{&methods}, (void *)((char *)vfs - offsetof(struct database, vfs))};
    if (got != NULL)
        *got = flags;
    return SQLITE_OK;
}

/* No journal is ever there to be found. */
static int vfs_access(sqlite3_vfs *vfs, const char *name, int flags, int *found)
{
    (void)vfs, (void)name, (void)flags;
    *found = 0;
    return SQLITE_OK;
}

int database_open(struct database *database)
{
    sqlite3_vfs *vfs = &database->vfs;
    *vfs = *sqlite3_vfs_find(NULL);
    vfs->zName = "emberline";
    vfs->szOsFile = MAX(vfs->szOsFile, (int)sizeof(struct file));
    vfs->xOpen = vfs_open;
    vfs->xAccess = vfs_access;
    int result = sqlite3_vfs_register(vfs, 0);
    if (result == SQLITE_OK)
        result = sqlite3_open_v2("/output", &database->connection,
                                 SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, vfs->zName);
    if (result == SQLITE_OK)
        result = sqlite3_exec(database->connection, "PRAGMA journal_mode = OFF", NULL, NULL, NULL);
    return result;
}

void database_close(struct database *database)
{
    sqlite3_close(database->connection);
    sqlite3_vfs_unregister(&database->vfs);
}
