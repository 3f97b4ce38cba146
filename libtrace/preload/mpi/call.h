/* One call of a wrapped function, and the events that it leaves:
 *
 *     span_begin  post...  wait_begin  (the real call)  wait_end  await...  span_end
 *
 * The wait is open during the real call, which keeps the threads' preload from recording the locks
 * and polls inside it. Calls are followed even while nothing is recorded, so that the two sides of
 * a message go on counting alike. */
#ifndef EMBER_PRELOAD_MPI_CALL_H
#define EMBER_PRELOAD_MPI_CALL_H

#include "preload/common.h"
#include "preload/mpi/abi.h"

struct keys {
    uint64_t *at;
    size_t count, capacity;
};

struct call {
    /* False before MPI_Init, after MPI_Finalize, and inside another call. Then the wrapper must not
     * look at its arguments, and each function that takes this call does nothing. */
    bool followed;
    bool waiting;     /* its wait is open */
    bool is_barrier;  /* every rank waits for every other */
    bool polling;     /* it is MPI_Test or the like */
    bool found;       /* the poll found something */
    bool is_planning; /* it makes a persistent request, so its posts are kept and not written */
    ember_site site;
    struct keys awaits;
    struct keys planned_posts; /* pairs of a key and its bytes */
};

/* Starts and stops the following of calls. */
void calls_follow(bool follow);

/* Begins a call. `name` keeps the site of the function's name. */
struct call call_begin(const char *function, _Atomic ember_site *name, const void *caller);

/* For a call that only looks, and that a program may make millions of times. It leaves no events
 * but its awaits, unless the program is spinning on it: see spin.h. Tell call_found() what it saw.
 */
struct call call_begin_poll(const void *caller);

static inline bool call_found(struct call *call, int result, const int *flag)
{
    call->found = result == MPI_SUCCESS && *flag != 0;
    return call->found;
}

/* Calls made during a call are not followed, unless this says that they are the program's own. */
void call_follow_nested(const struct call *call, bool follow);

void call_post(struct call *call, uint64_t key, uint64_t bytes);
void call_wait(struct call *call, uint32_t reason);
void call_wait_on(struct call *call, uint32_t reason, uint64_t object);

/* Adds a key to those that are awaited when the call's wait ends. */
void call_await(struct call *call, uint64_t key);

/* Posts and awaits a key, as every rank does. The call's wait is then one at a barrier. */
void call_post_and_await(struct call *call, uint64_t key, uint64_t bytes);

/* Ends the wait, and writes the awaits if `result` is MPI_SUCCESS. The call may then wait again. */
void call_end_wait(struct call *call, int result);

/* Settles the call and ends it. Returns `result`. */
int call_end(struct call *call, int result);

/* The size of a buffer, or 0 if the library is going to refuse it. */
uint64_t buffer_bytes(MPI_Count count, MPI_Datatype type);

#endif
