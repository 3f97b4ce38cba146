/* Finds the file behind a process's mapping, and shares it between the processes of a run. */
#ifndef ANALYZER_RECORDER_SAMPLING_CODE_CACHE_H
#define ANALYZER_RECORDER_SAMPLING_CODE_CACHE_H

#include "recorder/sampling/code_file.h"

struct code_cache;

/* It keeps at most this many descriptors open. Drop every file before it is destroyed. */
struct code_cache *code_cache_create(int32_t descriptors);
void code_cache_destroy(struct code_cache *cache);

/* Each of these returns a new reference. `tid` is a thread of the process. */

/* The process's executable, even if it has been deleted. NULL if it may not be looked at. */
struct code_file *code_cache_open_program(struct code_cache *cache, uint32_t tid);

/* The file that /proc/PID/maps shows with this name and inode. Never NULL: one that has been
 * replaced or cannot be read has no tables. */
struct code_file *code_cache_open_mapped(struct code_cache *cache, uint32_t tid, const char *name,
                                         uint64_t inode);

#endif
