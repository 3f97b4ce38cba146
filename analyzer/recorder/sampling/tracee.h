/* The ptrace system call, made directly. A program that imports libc's function is taken for a
 * debugger, and is never stopped, which would go for `emberline` itself. */
#ifndef ANALYZER_RECORDER_SAMPLING_TRACEE_H
#define ANALYZER_RECORDER_SAMPLING_TRACEE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <unistd.h>

/* False sets errno. */
static inline bool tracee_request(long request, uint32_t tid, uint64_t address, uint64_t data)
{
    return syscall(SYS_ptrace, request, (long)tid, address, data) == 0;
}

#endif
