/* Opens an SQLite database on a file that is already open. SQLite itself opens files by name, and
 * an output has none until it is whole. */
#ifndef ANALYZER_EXPORT_TABLES_DATABASE_H
#define ANALYZER_EXPORT_TABLES_DATABASE_H

#include <sqlite3.h>

/* The caller sets the first two, and keeps the struct until the database is closed. */
struct database {
    int fd;
    int write_errno; /* why a write failed, or 0 */
    sqlite3 *connection;
    sqlite3_vfs vfs;
};

/* Returns an SQLite result code. Close the database even after a failure. It has no journal and no
 * locks. One may be open at a time. */
int database_open(struct database *database);
void database_close(struct database *database);

#endif
