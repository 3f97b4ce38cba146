/* A seccomp filter can kill a program for a system call that only the recorder makes. So each new
 * filter is read, and if it would, the recorder leaves the process for good. `record` then watches
 * it from outside, as it does a static program. */
#ifndef EMBER_PRELOAD_THREADS_SANDBOX_H
#define EMBER_PRELOAD_THREADS_SANDBOX_H

#include <linux/filter.h>
#include <stdbool.h>

/* Call these two round a call that may install a filter. `filter` is NULL for the strict mode, and
 * is read only if the kernel has accepted it. They keep errno. */
void sandbox_begin(void);
void sandbox_end(bool is_installed, const struct sock_fprog *filter);

#endif
