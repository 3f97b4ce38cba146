/* CPython. Its stacks come from recorder/interpreters, and waits for its global lock are named by
 * libtrace/preload/threads/python.c. */
#include "runtimes/python/stacks.h"
#include "runtimes/runtime.h"

static const struct frame_rule frames[] = {
    {NULL, "(GIL)", .meaning = {.loss = LOSS_INTERPRETER_LOCK}},
    {0},
};

#define LARGER_JOBS                                                                                \
    "Send more work in each message: pass a chunksize of hundreds to map() or imap(), or make "    \
    "each job take a millisecond or more. If the jobs are long already, their arguments or "       \
    "results are large: share them, or let each worker load its own."

static const char *const advice[LOSS_KIND_COUNT] = {
    [LOSS_INTERPRETER_LOCK] =
        ("Only one thread at a time can run Python code. Use processes for this work, as with "
         "ProcessPoolExecutor, or move it into a library that releases the GIL, such as NumPy."),
    [LOSS_LOCK] =
        ("Do less while holding the lock: compute, sleep and wait for replies outside it, "
         "and only store the result inside."),
    [LOSS_UNEVEN_THREADS] = ("Split the longest job, or submit the longest jobs first. If map() "
                             "sends several jobs at a time, pass a smaller chunksize."),
    [LOSS_PASSING_JOBS] = (LARGER_JOBS),
    [LOSS_FINE_MESSAGES] = (LARGER_JOBS),
};

static bool detect(const struct process_metadata *process)
{
    return runtime_is_declared(process, "CPython");
}

const struct runtime python_runtime = {
    .name = "CPython",
    .detect = detect,
    .frames = frames,
    .judge = python_judge_samples,
    .advice = advice,
};
