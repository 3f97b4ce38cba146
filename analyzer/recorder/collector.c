#include "recorder/collector.h"

#include <errno.h>
#include <glib-unix.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "record/common/socket.h"

/* A process that has connected, and whose greeting has not come yet. */
struct caller {
    struct collector *collector;
    uint32_t pid;
    int connection;
    guint source;
};

struct listener {
    int fd;
    guint source;
};

struct collector {
    struct images *images;
    struct eventlogs *eventlogs;
    struct tree *tree;
    void (*warn)(const char *format, ...);
    char *address;
    struct listener processes, flushes;
    GPtrArray *callers;
    bool has_warned;
};

static void hang_up(void *user)
{
    struct caller *const caller = user;
    g_clear_handle_id(&caller->source, g_source_remove);
    close(caller->connection);
    g_free(caller);
}

static const char *remedy_for(int error)
{
    return error == EMFILE   ? "Raise `ulimit -n`."
           : error == ENOMEM ? "Raise `ulimit -v`."
                             : "Run fewer processes at once.";
}

static void warn_of_limit(struct collector *collector, int error)
{
    if (!collector->has_warned)
        collector->warn("some processes are seen only from outside: %s. %s", g_strerror(error),
                        remedy_for(error));
    collector->has_warned = true;
}

/* The process is waiting for the answer, so its pid is still its own. */
static void answer(const struct caller *caller, uint32_t greeting)
{
    struct process *const process = tree_process(caller->collector->tree, caller->pid);
    images_await_parent(caller->collector->images, caller->pid);
    if (greeting == EMBER_EVENTLOG_REQUEST) {
        eventlogs_answer(caller->collector->eventlogs, caller->pid, caller->connection);
    } else if (greeting != EMBER_AREA_VERSION) {
        process_refuse(process, "has a libemberline of another release",
                       "Link it again, or set EMBERLINE_TRACE to record it.");
    } else if (process_connect(process, caller->connection)) {
        tree_note_connection(caller->collector->tree, process);
    } else {
        const int error = errno;
        process_refuse(process, "got no buffers, as `emberline record` met a limit",
                       remedy_for(error));
        warn_of_limit(caller->collector, error);
    }
}

static gboolean on_greeting(int connection, GIOCondition condition, void *user)
{
    (void)condition;
    struct caller *const caller = user;
    uint32_t greeting = 0;
    caller->source = 0;
    if (ember_socket_receive(connection, &greeting, NULL))
        answer(caller, greeting);
    g_ptr_array_remove_fast(caller->collector->callers, caller);
    return G_SOURCE_REMOVE;
}

static void stop_listening(struct listener *listener)
{
    g_clear_handle_id(&listener->source, g_source_remove);
    if (listener->fd >= 0)
        close(listener->fd);
    listener->fd = -1;
}

static gboolean on_process(int listener, GIOCondition condition, void *user)
{
    (void)condition;
    struct collector *const collector = user;
    struct caller caller = {.collector = collector};
    caller.connection = ember_socket_accept(listener, &caller.pid);
    if (caller.connection >= 0) {
        struct caller *const added = g_memdup2(&caller, sizeof caller);
        added->source = g_unix_fd_add(caller.connection, G_IO_IN | G_IO_HUP, on_greeting, added);
        g_ptr_array_add(collector->callers, added);
    } else if ((errno == EMFILE || errno == ENFILE) && collector->callers->len == 0) {
        /* No descriptor is about to be freed, and those that wait must not be left to wait. */
        warn_of_limit(collector, errno);
        stop_listening(&collector->processes);
    }
    return G_SOURCE_CONTINUE;
}

static gboolean on_flush(int listener, GIOCondition condition, void *user)
{
    (void)condition;
    const struct collector *const collector = user;
    const int call = ember_socket_accept(listener, NULL);
    if (call >= 0) {
        ember_socket_send(call, (uint32_t)images_flush(collector->images), -1);
        close(call);
    }
    return G_SOURCE_CONTINUE;
}

static struct listener listen_at(const char *name, GUnixFDSourceFunc handler, void *user)
{
    const int fd = ember_socket_listen(name);
    return (struct listener){fd, fd >= 0 ? g_unix_fd_add(fd, G_IO_IN, handler, user) : 0};
}

struct collector *collector_create(struct images *images, struct eventlogs *eventlogs,
                                   void (*warn)(const char *format, ...), GError **error)
{
    struct collector *const collector = g_new(struct collector, 1);
    *collector = (struct collector){
        .images = images,
        .eventlogs = eventlogs,
        .warn = warn,
        .address =
            g_strdup_printf(EMBER_RECORDER_SOCKET_PREFIX "%d-%" PRIx64, getpid(), ember_random()),
        .callers = g_ptr_array_new_with_free_func(hang_up),
    };
    collector->flushes =
        listen_at(ember_flush_socket((uint32_t)getpid()).text, on_flush, collector);
    collector->processes = listen_at(collector->address, on_process, collector);
    if (collector->processes.fd >= 0)
        return collector;
    error_set(error, ERROR_FAILED, "cannot open a local socket: %s", g_strerror(errno));
    collector_destroy(collector);
    return NULL;
}

void collector_destroy(struct collector *collector)
{
    if (collector == NULL)
        return;
    stop_listening(&collector->processes);
    stop_listening(&collector->flushes);
    g_ptr_array_unref(collector->callers);
    g_free(collector->address);
    g_free(collector);
}

const char *collector_address(const struct collector *collector)
{
    return collector->address;
}

void collector_start(struct collector *collector, struct tree *tree)
{
    collector->tree = tree;
    /* Each process takes a descriptor, as long as there are enough. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}
