/* Short ways to write the frame rules of a runtime that schedules tasks, as in
 * {.function = "steal", SEARCHES}. analysis/explain/schedulers.h says what is made of them. */
#ifndef ANALYZER_RUNTIMES_SCHEDULER_RULES_H
#define ANALYZER_RUNTIMES_SCHEDULER_RULES_H

#include "runtimes/runtime.h"

/* It looks for a task, or waits for one. */
#define SEARCHES .meaning = {.is_idle = true}, .role = FRAME_SEARCHES
/* It makes, queues or finishes a task. */
#define SPAWNS .meaning = {.loss = LOSS_FINE_TASKS}, .role = FRAME_SPAWNS
/* It waits for a lock, whichever of the runtime's functions it does that with. */
#define WAITS_FOR(lock) .meaning = {.loss = (lock)}, .rank = RANK_OVERRIDING
/* It does the program's work, or calls the code that does. */
#define WORKS .rank = RANK_WORK

#endif
