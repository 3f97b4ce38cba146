/* Keeps the recorder out of the reports of a sanitizer that the program was built with.
 *
 * ThreadSanitizer sees the inline path and the recorder's calls to libc, but not the recorder's
 * lock or atomics. To tell it of that lock would order the program's threads, and so hide the
 * program's own races. So it is asked to ignore the recorder instead. Without a sanitizer, these
 * calls do nothing. For Valgrind, see common/valgrind.h. */
#ifndef EMBER_RECORD_SANITIZER_H
#define EMBER_RECORD_SANITIZER_H

#include <stdbool.h>
#include <stddef.h>

/* A recorder that is itself built with ThreadSanitizer hides nothing from it. */
#if defined(__SANITIZE_THREAD__)
#define EMBER_IS_SANITIZED true
#elif defined(__has_feature)
#define EMBER_IS_SANITIZED __has_feature(thread_sanitizer)
#else
#define EMBER_IS_SANITIZED false
#endif

/* Hides what this thread does between a call with true and one with false. */
void ember_hide_thread(bool hides);

/* Call for memory that the inline path uses, and that may pass from one thread to another. */
void ember_hide_memory(const void *start, size_t size_bytes);

/* Whether ember_bypass_sanitizer() has been called. The sanitizer then hears of no new ring, so the
 * program's own instrumented code must not write to one: keep the inline path closed. */
bool ember_sanitizer_is_bypassed(void);

/* Whether a sanitizer would end a forked child that starts the flush thread. */
bool ember_sanitizer_forbids_threads_after_fork(void);

/* Hides the variables of a shared recorder from Valgrind. */
void ember_hide_own_variables(void);

#endif
