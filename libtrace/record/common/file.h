/* Opens a trace for the processes of one run, who append to it, and keeps other runs out. */
#ifndef EMBER_RECORD_FILE_H
#define EMBER_RECORD_FILE_H

#include <stdbool.h>
#include <stdint.h>

/* Opens a file, a pipe or a device for appending, and changes nothing in it. A new file is for its
 * owner alone. -1 sets errno. */
int ember_file_open(const char *path);

/* Whether recording here would destroy something that is no trace: a disk, or a file that has other
 * contents. `fd` must be readable if it is a regular file. */
bool ember_file_is_foreign(int fd);

/* Takes a regular file's permissions away from all but its owner. */
void ember_file_make_private(int fd);

enum ember_reservation {
    EMBER_FILE_ALONE,   /* nobody else writes to it: the caller may empty it, and then shares it */
    EMBER_FILE_JOINED,  /* it is this run's trace, or not a regular file */
    EMBER_FILE_IN_USE,  /* by another run */
    EMBER_FILE_FOREIGN, /* see ember_file_is_foreign() */
};

/* Locks the file for as long as it is open or mapped. Every stream id of a run starts with `run`.
 */
enum ember_reservation ember_file_reserve(int fd, uint64_t run);

/* Lets the run's other processes in. Call it once the first block is written. */
void ember_file_share(int fd);

#endif
