/* What the files of this folder share. Each defines functions that the program calls: those that
 * the compiler's instrumentation adds, those of emberline.h, and wrappers of libc and OpenMP. The
 * program is linked with the detector first, so a wrapper needs only to have the same name. */
#ifndef EMBER_RACES_HOOK_H
#define EMBER_RACES_HOOK_H

#include "preload/real.h"
#include "races/core/access.h"
#include "races/core/modules.h"

/* Starts the definition of a function that the program can call. */
#define HOOK(type, name, parameters)                                                               \
    REAL_EXPORT type name parameters;                                                              \
    REAL_EXPORT type name parameters

/* For a list in parentheses that a macro takes as one argument. */
#define SPREAD(...) __VA_ARGS__

/* Runs the statement that follows inside the detector, with `name` as this thread. The statement
 * must not jump out. */
#define WITH_THREAD(name, entry)                                                                   \
    for (struct thread * (name) = (entry); (name) != NULL; thread_leave(name), (name) = NULL)
#define INSIDE(name) WITH_THREAD(name, thread_enter())

/* The same, but the statement is skipped where thread_try_enter() fails, or also in unchecked code.
 */
#define IF_OUTSIDE(name) WITH_THREAD(name, thread_try_enter())
#define IF_CHECKED(name) WITH_THREAD(name, thread_try_enter_checked())

/* Sets up the detector, if that has not been done. Another library's constructor may come first. */
void detector_start(void);
extern bool detector_has_started HIDDEN;

/* Turns on the calls of emberline.h. */
void api_start(void);

#endif
