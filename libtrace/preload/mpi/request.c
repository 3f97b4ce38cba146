#include "preload/mpi/request.h"

#include <stdlib.h>

#include "preload/mpi/table.h"

struct request {
    MPI_Request handle;
    struct keys awaits;
    struct receive receive;
    struct receive pattern;  /* what each start makes of `receive` */
    uint64_t channel, bytes; /* what each start sends */
    bool persistent;
    bool completed;
    bool watched; /* in a call that may complete it, and so free its handle for reuse */
};

static struct table requests; /* of struct request, by handle */

static struct request *lookup(MPI_Request handle)
{
    return (struct request *)(uintptr_t)table_get(&requests, (uintptr_t)handle);
}

static void forget(struct request *request)
{
    if (lookup(request->handle) == request)
        table_set(&requests, (uintptr_t)request->handle, 0);
    match_abandon(&request->receive);
    free(request->awaits.at);
    free(request);
}

static void start_receive(struct request *request)
{
    match_abandon(&request->receive);
    request->receive = request->pattern;
    request->receive.request = request->handle;
    match_start(&request->receive);
}

static int keep(struct call *call, int result, const MPI_Request *handle, struct request contents)
{
    struct request *request =
        call->followed && result == MPI_SUCCESS ? malloc(sizeof *request) : NULL;
    if (request == NULL)
        return call_end(call, result);
    *request = contents;
    request->handle = *handle;
    request->awaits = call->awaits;
    call->awaits = (struct keys){0};

    tables_lock();
    struct request *stale = lookup(*handle);
    if (stale != NULL && !stale->watched)
        forget(stale);
    table_set(&requests, (uintptr_t)*handle, (uintptr_t)request);
    if (lookup(*handle) != request)
        forget(request);
    else if (!request->persistent)
        start_receive(request);
    tables_unlock();
    return call_end(call, result);
}

int request_keep_awaits(struct call *call, int result, const MPI_Request *handle)
{
    if (call->awaits.count == 0)
        return call_end(call, result);
    return keep(call, result, handle, (struct request){0});
}

int request_keep_receive(struct call *call, int result, const MPI_Request *handle,
                         struct receive receive, bool persistent)
{
    if (receive.comm == 0)
        return call_end(call, result);
    return keep(call, result, handle,
                (struct request){.pattern = receive, .persistent = persistent});
}

int request_keep_send(struct call *call, int result, const MPI_Request *handle, uint64_t channel,
                      uint64_t bytes)
{
    if (channel == 0)
        return call_end(call, result);
    return keep(call, result, handle,
                (struct request){.channel = channel, .bytes = bytes, .persistent = true});
}

/* A call that completes or starts requests, with those among them that we have an entry for. */
struct watch {
    struct call call;
    const MPI_Request *handles;
    struct request **known; /* by index; NULL itself if there are none */
    int count;
    MPI_Status *own_statuses;
};

static struct watch watch_begin(struct call call, int count, const MPI_Request *handles)
{
    struct watch watch = {.call = call, .handles = handles, .count = count};
    if (!call.followed || handles == NULL)
        return watch;
    tables_lock();
    for (int i = 0; i < count; i++) {
        struct request *request = lookup(handles[i]);
        if (request == NULL || request->watched)
            continue;
        if (watch.known == NULL)
            watch.known = calloc((size_t)count, sizeof *watch.known);
        if (watch.known == NULL)
            break;
        watch.known[i] = request;
        request->watched = true;
        request->receive.request = NULL;
    }
    tables_unlock();
    return watch;
}

/* Somewhere to learn what the receives got, if the program does not care to. */
static MPI_Status *watch_statuses(struct watch *watch, MPI_Status *given, int count)
{
    if (given != MPI_STATUSES_IGNORE || watch->known == NULL)
        return given;
    watch->own_statuses = calloc((size_t)count, sizeof *watch->own_statuses);
    return watch->own_statuses;
}

/* `count` requests are complete: those at `indexes`, or the first ones. */
static void watch_complete(struct watch *watch, int count, const int *indexes,
                           const MPI_Status *statuses)
{
    if (watch->known == NULL || statuses == NULL)
        return;
    tables_lock();
    for (int i = 0; i < count; i++) {
        const int index = indexes != NULL ? indexes[i] : i;
        if (index < 0 || watch->known[index] == NULL)
            continue;
        watch->known[index]->completed = true;
        match_set_status(&watch->known[index]->receive, &statuses[i]);
    }
    tables_unlock();
}

static void release(struct call *call, struct request *request, MPI_Request handle)
{
    if (request->completed) {
        match_count(call, &request->receive);
        request->receive.key = 0;
        for (size_t i = 0; i < request->awaits.count; i++)
            call_await(call, request->awaits.at[i]);
    }
    if (handle == MPI_REQUEST_NULL) {
        forget(request);
        return;
    }
    /* Starting a persistent request can give it a new handle. */
    if (handle != request->handle) {
        if (lookup(request->handle) == request)
            table_set(&requests, (uintptr_t)request->handle, 0);
        table_set(&requests, (uintptr_t)handle, (uintptr_t)request);
    }
    request->handle = request->receive.request = handle;
    request->completed = request->watched = false;
}

static int watch_end(struct watch *watch, int result)
{
    if (watch->known != NULL) {
        tables_lock();
        for (int i = 0; i < watch->count; i++)
            if (watch->known[i] != NULL)
                release(&watch->call, watch->known[i], watch->handles[i]);
        tables_unlock();
    }
    free((void *)watch->known);
    free(watch->own_statuses);
    return call_end(&watch->call, result);
}

static void watch_start(struct watch *watch)
{
    for (int i = 0; watch->known != NULL && i < watch->count; i++) {
        struct request *request = watch->known[i];
        if (request == NULL)
            continue;
        tables_lock();
        start_receive(request);
        request->receive.request = NULL;
        tables_unlock();
        match_send(&watch->call, request->channel, request->bytes);
    }
}

WRAPPER(MPI_Start)(MPI_Request *handle)
{
    struct watch watch = watch_begin(CALL_BEGIN(), 1, handle);
    watch_start(&watch);
    return watch_end(&watch, NEXT(MPI_Start)(handle));
}

WRAPPER(MPI_Startall)(int count, MPI_Request handles[])
{
    struct watch watch = watch_begin(CALL_BEGIN(), count, handles);
    watch_start(&watch);
    return watch_end(&watch, NEXT(MPI_Startall)(count, handles));
}

WRAPPER(MPI_Request_free)(MPI_Request *handle)
{
    struct watch watch = watch_begin(CALL_BEGIN(), 1, handle);
    return watch_end(&watch, NEXT(MPI_Request_free)(handle));
}

WRAPPER(MPI_Wait)(MPI_Request *handle, MPI_Status *status)
{
    struct watch watch = watch_begin(CALL_BEGIN(), 1, handle);
    status = watch_statuses(&watch, status, 1);
    call_wait(&watch.call, EMBER_REASON_MESSAGE);
    const int result = NEXT(MPI_Wait)(handle, status);
    if (result == MPI_SUCCESS)
        watch_complete(&watch, 1, NULL, status);
    return watch_end(&watch, result);
}

WRAPPER(MPI_Test)(MPI_Request *handle, int *done, MPI_Status *status)
{
    struct watch watch = watch_begin(CALL_BEGIN_POLL(), 1, handle);
    status = watch_statuses(&watch, status, 1);
    const int result = NEXT(MPI_Test)(handle, done, status);
    if (result == MPI_SUCCESS && call_found(&watch.call, *done))
        watch_complete(&watch, 1, NULL, status);
    return watch_end(&watch, result);
}

WRAPPER(MPI_Waitall)(int count, MPI_Request handles[], MPI_Status statuses[])
{
    struct watch watch = watch_begin(CALL_BEGIN(), count, handles);
    statuses = watch_statuses(&watch, statuses, count);
    call_wait(&watch.call, EMBER_REASON_MESSAGE);
    const int result = NEXT(MPI_Waitall)(count, handles, statuses);
    if (result == MPI_SUCCESS)
        watch_complete(&watch, count, NULL, statuses);
    return watch_end(&watch, result);
}

WRAPPER(MPI_Testall)(int count, MPI_Request handles[], int *done, MPI_Status statuses[])
{
    struct watch watch = watch_begin(CALL_BEGIN_POLL(), count, handles);
    statuses = watch_statuses(&watch, statuses, count);
    const int result = NEXT(MPI_Testall)(count, handles, done, statuses);
    if (result == MPI_SUCCESS && call_found(&watch.call, *done))
        watch_complete(&watch, count, NULL, statuses);
    return watch_end(&watch, result);
}

WRAPPER(MPI_Waitany)(int count, MPI_Request handles[], int *index, MPI_Status *status)
{
    struct watch watch = watch_begin(CALL_BEGIN(), count, handles);
    status = watch_statuses(&watch, status, 1);
    call_wait(&watch.call, EMBER_REASON_MESSAGE);
    const int result = NEXT(MPI_Waitany)(count, handles, index, status);
    if (result == MPI_SUCCESS)
        watch_complete(&watch, 1, index, status);
    return watch_end(&watch, result);
}

WRAPPER(MPI_Testany)(int count, MPI_Request handles[], int *index, int *done, MPI_Status *status)
{
    struct watch watch = watch_begin(CALL_BEGIN_POLL(), count, handles);
    status = watch_statuses(&watch, status, 1);
    const int result = NEXT(MPI_Testany)(count, handles, index, done, status);
    if (result == MPI_SUCCESS && call_found(&watch.call, *done))
        watch_complete(&watch, 1, index, status);
    return watch_end(&watch, result);
}

WRAPPER(MPI_Waitsome)
(int count, MPI_Request handles[], int *done, int indexes[], MPI_Status statuses[])
{
    struct watch watch = watch_begin(CALL_BEGIN(), count, handles);
    statuses = watch_statuses(&watch, statuses, count);
    call_wait(&watch.call, EMBER_REASON_MESSAGE);
    const int result = NEXT(MPI_Waitsome)(count, handles, done, indexes, statuses);
    if (result == MPI_SUCCESS)
        watch_complete(&watch, *done, indexes, statuses);
    return watch_end(&watch, result);
}

WRAPPER(MPI_Testsome)
(int count, MPI_Request handles[], int *done, int indexes[], MPI_Status statuses[])
{
    struct watch watch = watch_begin(CALL_BEGIN_POLL(), count, handles);
    statuses = watch_statuses(&watch, statuses, count);
    const int result = NEXT(MPI_Testsome)(count, handles, done, indexes, statuses);
    if (result == MPI_SUCCESS && call_found(&watch.call, *done))
        watch_complete(&watch, *done, indexes, statuses);
    return watch_end(&watch, result);
}
