#include "record/common/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "record/common/valgrind.h"

atomic_bool ember_is_filtered;

int64_t ember_monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * EMBER_SECOND + now.tv_nsec;
}

uint32_t ember_tid(void)
{
    return (uint32_t)syscall(SYS_gettid);
}

uint64_t ember_random(void)
{
    uint64_t bits[3] = {0, (uint64_t)ember_monotonic_ns(), ember_tid()};
    syscall(SYS_getrandom, bits, sizeof bits[0], GRND_NONBLOCK);
    return ember_hash(0, bits, sizeof bits);
}

/* FNV-1a, with the high half folded down since callers take the low bits. */
uint64_t ember_hash(uint64_t seed, const void *bytes, size_t size)
{
    uint64_t hash = seed ^ UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash ^ hash >> 32;
}

bool ember_futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t timeout_ns)
{
    const long timeout[2] = {(long)(timeout_ns / EMBER_SECOND), (long)(timeout_ns % EMBER_SECOND)};
    return syscall(SYS_futex, word, FUTEX_WAIT, expected, timeout) == 0 || errno != ETIMEDOUT;
}

void ember_futex_wake(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}

void ember_futex_wait_for(_Atomic uint32_t *word, uint32_t expected, int64_t timeout_ns,
                          uint32_t bits)
{
    const int64_t end_ns = ember_monotonic_ns() + timeout_ns;
    const long end[2] = {(long)(end_ns / EMBER_SECOND), (long)(end_ns % EMBER_SECOND)};
    syscall(SYS_futex, word, FUTEX_WAIT_BITSET, expected, end, NULL, bits);
}

void ember_futex_wake_some(_Atomic uint32_t *word, uint32_t bits)
{
    syscall(SYS_futex, word, FUTEX_WAKE_BITSET, INT_MAX, NULL, NULL, bits);
}

void *ember_map(size_t size_bytes)
{
    void *const memory = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    /* A huge page would make the first touch cost 2 MB. */
    madvise(memory, size_bytes, MADV_NOHUGEPAGE);
    ember_valgrind_ignore(memory, size_bytes);
    return memory;
}

void *ember_map_file(int fd, uint64_t offset, size_t size_bytes)
{
    void *const memory = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE,
                              fd, (off_t)offset);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, size_bytes, MADV_DONTDUMP);
    ember_valgrind_ignore(memory, size_bytes);
    return memory;
}

void ember_unlock_memory(void *start, size_t size_bytes)
{
    if (!atomic_load(&ember_is_filtered))
        syscall(SYS_munlock, start, size_bytes);
}

int ember_open(const char *path, int flags)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NOCTTY | O_LARGEFILE,
                        0600);
}

void ember_close(int fd)
{
    syscall(SYS_close, fd);
}

int ember_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const long written = syscall(SYS_write, fd, (const uint8_t *)bytes + done, size - done);
        if (written > 0)
            done += (size_t)written;
        else if (written == 0)
            return EIO;
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

size_t ember_read_file(const char *path, char *text, size_t size)
{
    const int fd = ember_open(path, O_RDONLY);
    long length = 0;
    if (fd >= 0) {
        length = syscall(SYS_read, fd, text, size - 1);
        ember_close(fd);
    }
    if (length < 0)
        length = 0;
    text[length] = 0;
    return (size_t)length;
}

int64_t ember_scan_number(const char **text)
{
    const char *at = *text + strspn(*text, " \t");
    if (*at < '0' || *at > '9')
        return -1;
    int64_t number = 0;
    for (; *at >= '0' && *at <= '9'; at++)
        number = number < INT64_MAX / 10 ? number * 10 + (*at - '0') : INT64_MAX;
    *text = at;
    return number;
}

int64_t ember_number_after(const char *text, const char *label)
{
    const char *at = strstr(text, label);
    if (at == NULL)
        return -1;
    at += strlen(label);
    return ember_scan_number(&at);
}

const char *ember_error_text(int error)
{
#if __GLIBC_PREREQ(2, 32)
    const char *const text = strerrordesc_np(error);
    return text != NULL ? text : "Unknown error";
#else
    return strerror(error);
#endif
}

void ember_block_signals(sigset_t *saved)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, saved);
}

void ember_restore_signals(const sigset_t *saved)
{
    pthread_sigmask(SIG_SETMASK, saved, NULL);
}
