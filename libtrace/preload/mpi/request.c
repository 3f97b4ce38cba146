#include "preload/mpi/request.h"

#include <stdlib.h>

#include "preload/mpi/table.h"

struct request {
    MPI_Request handle;
    enum request_kind kind;
    struct keys awaits, posts; /* as in struct call; each start of a request has keys of its own */
    uint64_t start_count;      /* 0 unless it is persistent */
    struct receive receive;
    struct receive pattern;  /* what each start makes of `receive` */
    uint64_t channel, bytes; /* what each start sends */
    bool active;             /* its awaits are yet to be written */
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
    free(request->posts.at);
    free(request);
}

static uint64_t key_now(const struct request *request, uint64_t planned)
{
    return request->start_count > 0 ? table_mix(planned, request->start_count) : planned;
}

static void post_planned(struct call *call, const struct request *request, uint64_t times)
{
    for (size_t i = 0; i < request->posts.count; i += 2)
        call_post(call, key_now(request, request->posts.at[i]), request->posts.at[i + 1] * times);
}

static void start(struct request *request)
{
    request->active = true;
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
    request->posts = call->planned_posts;
    call->awaits = call->planned_posts = (struct keys){0};

    tables_lock();
    struct request *stale = lookup(*handle);
    if (stale != NULL && !stale->watched)
        forget(stale);
    table_set(&requests, (uintptr_t)*handle, (uintptr_t)request);
    if (lookup(*handle) != request)
        forget(request);
    else if (request->kind == REQUEST_STARTED)
        start(request);
    tables_unlock();
    return call_end(call, result);
}

int request_keep_plan(struct call *call, int result, const MPI_Request *handle,
                      enum request_kind kind)
{
    if (call->awaits.count == 0 && call->planned_posts.count == 0)
        return call_end(call, result);
    return keep(call, result, handle, (struct request){.kind = kind});
}

int request_keep_receive(struct call *call, int result, const MPI_Request *handle, MPI_Comm comm,
                         int source, int tag, bool is_persistent)
{
    const struct receive receive =
        match_describe(result == MPI_SUCCESS ? comm_of(call, comm) : NULL, source, tag);
    if (receive.comm == 0)
        return call_end(call, result);
    const enum request_kind kind = is_persistent ? REQUEST_PERSISTENT : REQUEST_STARTED;
    return keep(call, result, handle, (struct request){.kind = kind, .pattern = receive});
}

int request_keep_send(struct call *call, int result, const MPI_Request *handle, uint64_t channel,
                      uint64_t bytes)
{
    if (channel == 0)
        return call_end(call, result);
    return keep(call, result, handle,
                (struct request){.kind = REQUEST_PERSISTENT, .channel = channel, .bytes = bytes});
}

void request_post_partitions(struct call *call, MPI_Request handle, int64_t count)
{
    if (!call->followed || count <= 0)
        return;
    tables_lock();
    const struct request *const request = lookup(handle);
    tables_unlock();
    if (request != NULL && request->kind == REQUEST_PARTITIONED)
        post_planned(call, request, (uint64_t)count);
}

void request_note_cancel(const struct call *call, const MPI_Request *handle)
{
    if (!call->followed || handle == NULL)
        return;
    tables_lock();
    struct request *const request = lookup(*handle);
    if (request != NULL)
        request->receive.may_be_cancelled = true;
    tables_unlock();
}

struct watch watch_begin(struct call *call, int count, const MPI_Request *handles)
{
    struct watch watch = {.call = call, .handles = handles, .count = count};
    if (!call->followed || handles == NULL)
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
        request->receive.request = 0;
    }
    tables_unlock();
    return watch;
}

MPI_Status *watch_statuses(struct watch *watch, MPI_Status *given, int count)
{
    if (given != MPI_STATUSES_IGNORE || watch->known == NULL)
        return given;
    watch->own_statuses = calloc((size_t)count, sizeof *watch->own_statuses);
    return watch->own_statuses != NULL ? watch->own_statuses : given;
}

void watch_complete(struct watch *watch, int count, const int *indexes, const MPI_Status *statuses)
{
    if (watch->known == NULL || statuses == MPI_STATUSES_IGNORE)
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
        for (size_t i = 0; request->active && i < request->awaits.count; i++)
            call_await(call, key_now(request, request->awaits.at[i]));
        request->active = false;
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

int watch_end(struct watch *watch, int result)
{
    if (watch->known != NULL) {
        tables_lock();
        for (int i = 0; i < watch->count; i++)
            if (watch->known[i] != NULL)
                release(watch->call, watch->known[i], watch->handles[i]);
        tables_unlock();
    }
    free((void *)watch->known);
    free(watch->own_statuses);
    return call_end(watch->call, result);
}

void watch_start(struct watch *watch)
{
    for (int i = 0; watch->known != NULL && i < watch->count; i++) {
        struct request *request = watch->known[i];
        if (request == NULL)
            continue;
        tables_lock();
        request->start_count++;
        start(request);
        request->receive.request = 0;
        tables_unlock();
        match_send(watch->call, request->channel, request->bytes);
        if (request->kind == REQUEST_PERSISTENT)
            post_planned(watch->call, request, 1);
    }
}
