/* Makes a wrapper of each row of calls.def, and the function that finds one by its name.
 *
 * In a row, `before` is any statements, which run before the real call. `after` is an expression
 * that ends the call and gives its result. Both may use the arguments and `call`, and `after` may
 * also use `result`. */
#include "preload/mpi/wrappers.h"

#include <string.h>

#include "preload/loading.h"
#include "preload/mpi/collective.h"
#include "preload/mpi/file.h"
#include "preload/mpi/handshake.h"
#include "preload/mpi/job.h"
#include "preload/mpi/parameters.h"
#include "preload/mpi/point.h"
#include "preload/mpi/request.h"

/* clang-format off */

/* ---- Steps that rows share ---- */

#define END call_end(&call, result)
#define FOUND call_found(&call, result, found)
#define WAIT_FOR_MESSAGE call_wait(&call, EMBER_REASON_MESSAGE)
#define MEET comm_meet(&call, comm_of(&call, comm), EMBER_REASON_MESSAGE)
#define BEGIN_RECEIVE                                                                              \
    struct receiving receiving;                                                                    \
    status = point_begin_receive(&call, &receiving, source, tag, comm, status)
#define BEGIN_PROBE                                                                                \
    MPI_Status own_status;                                                                         \
    status = call.followed && status == MPI_STATUS_IGNORE ? &own_status : status
#define BEGIN_ROUND(edges)                                                                         \
    struct round round;                                                                            \
    if (collective_begin(&round, &call, comm))                                                     \
        edges

/* ---- The general kinds of row ---- */

/* A call is a span. A poll only looks, and leaves no span: see call_begin_poll(). */
#define CALL(name, arguments, before, after)                                                       \
    NAMED(name, SUFFIX, PARAMETERS arguments, arguments, BEGIN_CALL, before, after)
#define CALL_OF_NOTHING(name, before, after)                                                       \
    NAMED(name, SUFFIX, (void), (), BEGIN_CALL, before, after)
#define POLL(name, arguments, before, after)                                                       \
    NAMED(name, SUFFIX, PARAMETERS arguments, arguments, BEGIN_POLL, before, after)
#define STARTS_JOB(name, arguments, before, after)                                                 \
    NAMED(name, SUFFIX, PARAMETERS arguments, arguments, BEGIN_JOB, before, after)

#define BEGIN_CALL(text) static _Atomic ember_site site; struct call call = call_begin(text, &site, REAL_CALLER)
#define BEGIN_POLL(text) struct call call = call_begin_poll(REAL_CALLER)
#define BEGIN_JOB(text) job_open(); BEGIN_CALL(text)

/* A call that returns without waiting, and one that may wait but has no edges. */
#define SPAN(name, arguments) CALL(name, arguments, , END)
#define WAIT(name, arguments) CALL(name, arguments, WAIT_FOR_MESSAGE, END)

/* ---- Messages ---- */

/* One mode of sending, in its blocking, immediate and persistent forms. */
#define POST_MESSAGE point_send(&call, count, type, destination, tag, comm)
#define SENDS(blocking, immediate)                                                                 \
    CALL(MPI_##blocking, (SEND), POST_MESSAGE; WAIT_FOR_MESSAGE, END)                              \
    CALL(MPI_##immediate, (SEND, request), POST_MESSAGE, END)                                      \
    CALL(MPI_##blocking##_init, (SEND, request),                                                   \
         const uint64_t channel = match_channel(&call, comm, destination, tag),                    \
         request_keep_send(&call, result, request, channel,                                        \
                           channel != 0 ? buffer_bytes(count, type) : 0))

#define RECEIVES(name, arguments, sending)                                                         \
    CALL(name, arguments, BEGIN_RECEIVE; sending; WAIT_FOR_MESSAGE,                                \
         point_end_receive(&call, &receiving, result, true))
#define STARTS_RECEIVE(name, arguments, is_persistent, sending)                                    \
    CALL(name, arguments, sending,                                                                 \
         request_keep_receive(&call, result, request, comm, source, tag, is_persistent))

/* ---- Requests ---- */

/* `which` is the number of requests and their array. `completing` runs if the call succeeded. */
#define REQUESTS(KIND, name, arguments, which, before, completing)                                 \
    KIND(name, arguments, struct watch watch = watch_begin(&call, SPREAD which); before,           \
         __extension__({ if (result == MPI_SUCCESS) { completing; } watch_end(&watch, result); }))

/* The call has `room` for so many statuses. It completes `done` requests, at `indexes`. */
#define WAITS(name, arguments, which, room, done, indexes)                                         \
    REQUESTS(CALL, name, arguments, which,                                                         \
             status = watch_statuses(&watch, status, room); WAIT_FOR_MESSAGE,                      \
             watch_complete(&watch, done, indexes, status))
#define TESTS(name, arguments, which, room, done, indexes)                                         \
    REQUESTS(POLL, name, arguments, which, status = watch_statuses(&watch, status, room),          \
             if (FOUND) watch_complete(&watch, done, indexes, status))
#define WAITS_FOR_MANY(name, arguments, done, indexes)                                             \
    WAITS(name, arguments, (number, request), number, done, indexes)
#define WAITS_AND_TESTS(wait, wait_arguments, test, test_arguments, among, indexes)                \
    WAITS(wait, wait_arguments, (among, request), 1, 1, indexes)                                   \
    TESTS(test, test_arguments, (among, request), 1, 1, indexes)

/* ---- Collectives ---- */

/* A collective in its blocking, immediate and persistent forms. `edges` may use `round`. Open MPI 4
 * has the persistent form as an extension. */
#define COLLECTIVE(blocking, immediate, arguments, edges)                                          \
    CALL(MPI_##blocking, arguments, BEGIN_ROUND(edges); WAIT_FOR_MESSAGE, END)                     \
    CALL(MPI_##immediate, (SPREAD arguments, request), BEGIN_ROUND(edges),                         \
         request_keep_plan(&call, result, request, REQUEST_STARTED))                               \
    PLANS(MPI_##blocking##_init, arguments, edges)                                                 \
    EXTENSION(PLANS(MPIX_##blocking##_init, arguments, edges))
#define PLANS(name, arguments, edges)                                                              \
    CALL(name, (SPREAD arguments, info, request),                                                  \
         call.is_planning = true; BEGIN_ROUND(edges); WAIT_FOR_MESSAGE,                            \
         request_keep_plan(&call, result, request, REQUEST_PERSISTENT))

/* ---- Communicators, windows and files ---- */

#define MAKES_COMM(name, arguments)                                                                \
    CALL(name, arguments,                                                                          \
         const uint64_t origin = comm_meet(&call, comm_of(&call, comm), EMBER_REASON_BARRIER),     \
         comm_adopt(&call, result, new_comm, origin))
#define STARTS_COMM(name, arguments)                                                               \
    CALL(name, arguments, const uint64_t origin = comm_arrive(&call, comm_of(&call, comm)),        \
         (comm_adopt_copy(&call, result, new_comm, comm, origin),                                  \
          request_keep_plan(&call, result, request, REQUEST_STARTED)))
#define JOINS_GROUPS(name, arguments, waiting)                                                     \
    CALL(name, arguments, waiting, comm_adopt_joined(&call, result, new_comm))
#define MAKES_WINDOW(name, arguments)                                                              \
    CALL(name, arguments,                                                                          \
         const uint64_t origin = comm_meet(&call, comm_of(&call, comm), EMBER_REASON_BARRIER),     \
         comm_adopt_window(&call, result, new_window, comm, origin))

#define FILE_ALONE(name, arguments) CALL(name, arguments, file_wait_alone(&call), END)
#define FILE_TOGETHER(name, arguments)                                                             \
    CALL(name, arguments, file_meet(&call, comm_of_file(&call, file)), END)
#define FILE_BEGINS(name, arguments) CALL(name, arguments, file_begin_split(&call, file), END)
#define FILE_ENDS(name, arguments) CALL(name, arguments, file_end_split(&call, file), END)
#define FILE_STARTS(name, arguments)                                                               \
    CALL(name, arguments, comm_arrive(&call, comm_of_file(&call, file)),                           \
         request_keep_plan(&call, result, request, REQUEST_STARTED))

/* ---- The wrappers ---- */

#define NAMED(name, suffix, ...) NAMED_(name, suffix, __VA_ARGS__)
#define NAMED_(name, suffix, ...) ROW(name##suffix, __VA_ARGS__)

/* The compiler compares this with the library's header, if that has the function. A function that
 * it lacks is wrapped all the same, since the program may run with a newer library. */
#pragma GCC diagnostic ignored "-Wredundant-decls"
#define CHECKED_PROTOTYPE(name, parameters) int name parameters;
#define PROTOTYPE CHECKED_PROTOTYPE

#define ROW(name, parameters, arguments, begin, before, after)                                     \
    PROTOTYPE(name, parameters)                                                                    \
    static int wrap_##name parameters                                                              \
    {                                                                                              \
        __typeof__(&wrap_##name) const real =                                                      \
            __extension__(__typeof__(&wrap_##name)) LIBRARY_CACHED(library_function, #name);       \
        begin(#name);                                                                              \
        before;                                                                                    \
        const int result = real arguments;                                                         \
        return after;                                                                              \
    }
#define LOCAL(...) static const loading_pattern local_patterns[] = {__VA_ARGS__};
#include "preload/mpi/both_sizes.def"

/* A list of comparisons, where an array would need the loader to fill it in, in every process. */
#undef ROW
#undef LOCAL
#define ROW(name, ...) if (strcmp(wanted, #name) == 0) return (void *)wrap_##name;
#define LOCAL(...)

/* clang-format on */

static void *find(const char *wanted)
{
#include "preload/mpi/both_sizes.def"
    return handshake_wrapper(wanted);
}

static bool is_local(const char *name)
{
    return loading_matches(name, local_patterns, sizeof local_patterns / sizeof local_patterns[0]);
}

const struct wrappers WRAPPERS = {find, is_local};
