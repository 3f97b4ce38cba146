/* To a system call in progress, a ptrace stop looks like a signal. One that moves data then returns
 * early with the count so far: a write to a full pipe, say, or a read of /dev/urandom. A program
 * that has no handlers may rightly never expect that. So the thread is made to move the rest. */
#ifndef ANALYZER_RECORDER_SAMPLING_X86_64_SHORT_TRANSFER_H
#define ANALYZER_RECORDER_SAMPLING_X86_64_SHORT_TRANSFER_H

#include "recorder/sampling/tracee.h"

/* `registers` are those of an x86-64 thread that has stopped on its way out of a call. Does nothing
 * unless the call is one that would have gone on. */
void short_transfer_finish(uint32_t tid, uint64_t preload_entry,
                           const struct user_regs_struct *registers);

#endif
