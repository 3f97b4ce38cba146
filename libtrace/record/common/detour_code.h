/* The x86-64 code in which a thread finishes a call that a sampler's stop has cut short.
 *
 * The threads preload holds it with unwind tables, so that a thread can be cancelled there or take
 * a backtrace. It is that library's entry point, by which `record` finds it without a symbol. Into
 * a process that lacks the preload, `record` copies the same bytes. */
#ifndef EMBER_RECORD_COMMON_DETOUR_CODE_H
#define EMBER_RECORD_COMMON_DETOUR_CODE_H

#include <stdint.h>

/* The code is padded with zeros to this size, and aligned to it. */
enum { EMBER_DETOUR_BYTES = 32 };

/* What the stack pointer points at, in the order in which the code pops it. */
struct ember_detour_home {
    uint64_t rbx, rdi, rsi, rdx, r10, r8, eflags, rip, rsp;
};

/* Makes a system call. Then it goes home with rbx in rax, plus the result unless that is an error.
 * It clobbers rcx and r11, as the thread's own call did. */
extern const uint8_t ember_detour_code[EMBER_DETOUR_BYTES];

#endif
