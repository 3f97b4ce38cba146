/* Reads the memory of a sampled process. The bytes serve to unwind, and never reach the trace. */
#ifndef ANALYZER_RECORDER_SAMPLING_MEMORY_H
#define ANALYZER_RECORDER_SAMPLING_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each is true only if all the bytes were copied. `tid` is any live thread of the process. */
bool memory_read(uint32_t tid, uint64_t address, void *bytes, size_t size_bytes);
bool memory_write(uint32_t tid, uint64_t address, const void *bytes, size_t size_bytes);

/* False if the string does not end within `size_bytes`. */
bool memory_read_string(uint32_t tid, uint64_t address, char *text, size_t size_bytes);

/* What getauxval() gives in the process, or 0. */
uint64_t memory_auxiliary_value(uint32_t tid, uint64_t type);

/* The red zone lies below the stack pointer, and a function may use it. */
enum { RED_ZONE_BYTES = 128, STACK_WINDOW_BYTES = 8192 };

/* A thread's stack: either a copy of its top, or a window that moves over the stack itself while
 * the thread stands still. */
struct stack_memory {
    uint64_t start;
    const uint8_t *bytes;
    size_t size_bytes;
    uint32_t live_tid; /* 0 for a copy */
    bool was_overrun;  /* a word beyond the copy, or on another stack, was asked for */
    uint8_t window[STACK_WINDOW_BYTES];
};

void stack_memory_init_live(struct stack_memory *stack, uint32_t tid);

/* The bytes are borrowed. */
void stack_memory_init_copy(struct stack_memory *stack, uint64_t start, const uint8_t *bytes,
                            size_t size_bytes);

bool stack_memory_read(struct stack_memory *stack, uint64_t address, uint64_t *word);

#endif
