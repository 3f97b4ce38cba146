#include "races/core/base.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

void *__libc_malloc(size_t size_bytes);
void __libc_free(void *memory);

void out_of_room(void)
{
    static const char message[] = "emberline: the race detector has run out of memory\n";
    note(RACE_NOTE_OUT_OF_ROOM);
    _exit(1 + (write(STDERR_FILENO, message, sizeof message - 1) < 0));
}

void *own_allocate(size_t size_bytes)
{
    void *const memory = __libc_malloc(size_bytes);
    if (memory == NULL)
        out_of_room();
    return memory;
}

void own_free(void *memory)
{
    __libc_free(memory);
}

void *own_map(size_t size_bytes)
{
    void *const memory = (void *)syscall(SYS_mmap, NULL, size_bytes, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        out_of_room();
    madvise(memory, size_bytes, MADV_NOHUGEPAGE); /* most of it is touched sparsely */
    return memory;
}

/* A raw system call, as libc's sleeps would let the thread be cancelled. */
void spin_pause(uint32_t turn)
{
    enum { SPINS = 4000, SLEEP_NS = 20000 };
    if (turn < SPINS)
        return;
    const int saved_errno = errno;
    syscall(SYS_nanosleep, &(struct timespec){0, SLEEP_NS}, NULL);
    errno = saved_errno;
}
