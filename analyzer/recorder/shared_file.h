/* The files in memory that `record` shares with the program's processes. They have no name in any
 * folder, so nothing is left behind. */
#ifndef ANALYZER_RECORDER_SHARED_FILE_H
#define ANALYZER_RECORDER_SHARED_FILE_H

#include <stdint.h>

/* The size of a process's file. It is sparse, but `ulimit -f` holds for it too. */
uint64_t shared_file_most_bytes(void);

/* Returns a descriptor, or -1 with errno set. No process can shrink the file under a mapping. */
int shared_file_create(const char *label, uint64_t size_bytes);

#endif
