/* Keeps the preloads and the recorder from changing what a sanitizer or Valgrind reports.
 *
 * A sanitizer replaces libc's functions with its own, and takes each call for the program's. It may
 * then report a race or an order that is only ours. Clang's also crash when they are called on a
 * new thread before their own start routine, which runs after ours. So our libraries' imports are
 * pointed straight at libc. Valgrind sees every access, and is told which memory is ours. */
#ifndef EMBER_PRELOAD_THREADS_CHECKERS_H
#define EMBER_PRELOAD_THREADS_CHECKERS_H

#include <stdbool.h>

/* Call before the process has a second thread. Later calls do nothing. */
void checkers_hide_emberline(void);

/* Whether a function is libc's own, and not that of a sanitizer or another preload. */
bool is_in_libc(const void *function);

#endif
