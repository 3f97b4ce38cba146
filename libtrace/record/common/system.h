/* The kernel, as the recorder calls it: directly, since libc's functions are cancellation points
 * and the preloads wrap them. All of this is safe in a signal handler. It may change errno. */
#ifndef EMBER_RECORD_SYSTEM_H
#define EMBER_RECORD_SYSTEM_H

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#define EMBER_MS INT64_C(1000000)
#define EMBER_SECOND INT64_C(1000000000)

static inline int64_t ember_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t ember_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t ember_clamp(int64_t value, int64_t least, int64_t most)
{
    return value < least ? least : ember_min(value, most);
}

/* Set once the program has a seccomp filter, which might kill it for a call of ours. The recorder
 * then makes only the calls that it cannot do without. */
extern atomic_bool ember_is_filtered;

int64_t ember_monotonic_ns(void);
uint32_t ember_tid(void);
uint64_t ember_random(void);
uint64_t ember_hash(uint64_t seed, const void *bytes, size_t size);

/* These work between processes. The wait is false if it timed out. */
bool ember_futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t timeout_ns);
void ember_futex_wake(_Atomic uint32_t *word);

/* The same, but a wake reaches only those who share one of its bits. */
void ember_futex_wait_for(_Atomic uint32_t *word, uint32_t expected, int64_t timeout_ns,
                          uint32_t bits);
void ember_futex_wake_some(_Atomic uint32_t *word, uint32_t bits);

/* Zeroed private memory that costs nothing until it is touched, or NULL. */
void *ember_map(size_t size_bytes);

/* Maps part of a file that processes share, and keeps it out of core dumps. NULL sets errno. */
void *ember_map_file(int fd, uint64_t offset, size_t size_bytes);

/* Undoes the program's mlockall() for memory of ours, which would use up its allowance. */
void ember_unlock_memory(void *start, size_t size_bytes);

int ember_open(const char *path, int flags);
void ember_close(int fd);

static inline bool ember_is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Returns 0, or the error that kept some of the bytes from being written. */
int ember_write_all(int fd, const void *bytes, size_t size);

/* Reads the start of a file, ends it with a NUL and returns its length: 0 if it cannot be read. */
size_t ember_read_file(const char *path, char *text, size_t size);

/* Reads decimal digits after any blanks, and moves past them. -1 if there are none. */
int64_t ember_scan_number(const char **text);

/* The number after a label such as "\nPid:", or -1. */
int64_t ember_number_after(const char *text, const char *label);

/* In English, whatever the program's locale. */
const char *ember_error_text(int error);

void ember_block_signals(sigset_t *saved);
void ember_restore_signals(const sigset_t *saved);

#endif
