#include "recorder/sampling/memory.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>

#include "record/common/system.h"

enum { SMALLEST_PAGE_BYTES = 4096 };

/* The kernel copies up to the first page that is not mapped. */
static size_t read_some(uint32_t tid, uint64_t address, void *bytes, size_t size_bytes)
{
    const struct iovec local = {bytes, size_bytes}, remote = {(void *)address, size_bytes};
    const ssize_t count = process_vm_readv((pid_t)tid, &local, 1, &remote, 1, 0);
    return count > 0 ? (size_t)count : 0;
}

bool memory_read(uint32_t tid, uint64_t address, void *bytes, size_t size_bytes)
{
    return read_some(tid, address, bytes, size_bytes) == size_bytes;
}

bool memory_write(uint32_t tid, uint64_t address, const void *bytes, size_t size_bytes)
{
    const struct iovec local = {(void *)bytes, size_bytes}, remote = {(void *)address, size_bytes};
    return process_vm_writev((pid_t)tid, &local, 1, &remote, 1, 0) == (ssize_t)size_bytes;
}

bool memory_read_string(uint32_t tid, uint64_t address, char *text, size_t size_bytes)
{
    return memchr(text, '\0', read_some(tid, address, text, size_bytes)) != NULL;
}

uint64_t memory_auxiliary_value(uint32_t tid, uint64_t type)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/auxv", tid);
    Elf64_auxv_t entries[64];
    const size_t count = ember_read_file(path, (char *)entries, sizeof entries) / sizeof *entries;
    for (size_t i = 0; i < count; i++)
        if (entries[i].a_type == type)
            return entries[i].a_un.a_val;
    return 0;
}

void stack_memory_init_copy(struct stack_memory *stack, uint64_t start, const uint8_t *bytes,
                            size_t size_bytes)
{
    stack->start = start;
    stack->bytes = bytes;
    stack->size_bytes = size_bytes;
    stack->live_tid = 0;
    stack->was_overrun = false;
}

void stack_memory_init_live(struct stack_memory *stack, uint32_t tid)
{
    stack_memory_init_copy(stack, 0, stack->window, 0);
    stack->live_tid = tid;
}

static bool holds_word(const struct stack_memory *stack, uint64_t address)
{
    return stack->size_bytes >= sizeof(uint64_t) &&
           address - stack->start <= stack->size_bytes - sizeof(uint64_t);
}

bool stack_memory_read(struct stack_memory *stack, uint64_t address, uint64_t *word)
{
    if (!holds_word(stack, address) && stack->live_tid != 0) {
        /* Saved registers are asked for in any order, so the window starts a little early. But the
         * page before may be a guard page, and each page more costs time. */
        const uint64_t in_page = address % SMALLEST_PAGE_BYTES;
        stack->start = address - (in_page < RED_ZONE_BYTES ? in_page : RED_ZONE_BYTES);
        stack->size_bytes = read_some(stack->live_tid, stack->start, stack->window,
                                      sizeof stack->window - stack->start % SMALLEST_PAGE_BYTES);
    }
    if (!holds_word(stack, address)) {
        stack->was_overrun |= stack->live_tid == 0 && stack->start - 1 - address >= RED_ZONE_BYTES;
        return false;
    }
    memcpy(word, stack->bytes + (address - stack->start), sizeof *word);
    return true;
}
