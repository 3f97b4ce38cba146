/* Makes a stopped x86-64 thread carry out one more system call before it goes on.
 *
 * The call is made by the code of detour_code.h: in the threads preload, or else in a copy that is
 * put in the padding at the end of the process's vDSO. That code restores the thread's registers
 * itself, from a record below the stack's red zone. So the thread needs no tracer to come back, and
 * is safe even if `record` is killed meanwhile. */
#ifndef ANALYZER_RECORDER_SAMPLING_X86_64_DETOUR_H
#define ANALYZER_RECORDER_SAMPLING_X86_64_DETOUR_H

#include <stddef.h>

#include "recorder/sampling/registers.h"
#include "recorder/sampling/tracee.h"

/* A result that the kernel keeps from programs: restart the call, unless a handler runs. */
enum { ERESTARTNOHAND = 514 };

/* Where the caller may put `size_bytes` of data for the call. */
uint64_t detour_data_address(const struct user_regs_struct *home, size_t size_bytes);

/* The thread makes the call in `call`, whose orig_rax and first five arguments may differ from
 * `home`'s. It then goes on from `home`, with what the call returned, unless that is an error,
 * added to rax. If a signal handler runs first, the call is left out. On failure nothing has
 * changed. `preload_entry` is as in struct repair_means. */
bool detour_start(uint32_t tid, uint64_t preload_entry, const struct user_regs_struct *home,
                  const struct user_regs_struct *call, size_t data_bytes);

/* If these registers are those of a thread in a detour's call, replaces them with the ones that it
 * would go home with now, and returns true. The thread itself is not changed. */
bool detour_find_home(uint32_t tid, struct user_regs_struct *registers);

#endif
