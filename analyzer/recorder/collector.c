#include "recorder/collector.h"

#include <errno.h>
#include <glib-unix.h>
#include <inttypes.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command.h"
#include "record/common/socket.h"
#include "recorder/death.h"
#include "recorder/warmer.h"
#include "symbols/symbols.h"

/* A process that has connected. It has an image once it has said which it is. */
struct member {
    struct collector *collector;
    uint32_t pid, mark;
    int connection;
    guint greeting; /* a source, until then */
    struct image *image;
    struct death_watch *watch;
    bool has_died, has_successor;
};

struct listener {
    int fd;
    guint source;
};

struct collector {
    struct image_setting setting;
    char *address;
    struct listener processes, flushes;
    pid_t program;
    GPtrArray *members;
    struct collector_tally tally;
};

static void fail(struct collector *collector, const char *what, const char *cause)
{
    if (!collector->tally.has_failed)
        command_warn("%s %s: %s", what, destination_path(collector->setting.destination), cause);
    collector->tally.has_failed = true;
}

static void remove_member(struct member *member)
{
    death_watch_destroy(member->watch);
    g_ptr_array_remove_fast(member->collector->members, member);
    g_free(member);
}

static gboolean on_drained(void *user)
{
    struct member *const member = user;
    struct collector *const collector = member->collector;
    collector->tally.running--;
    collector->tally.lost_execs +=
        member->has_died && !member->has_successor && image_has_left_by_exec(member->image);
    const int error = image_destroy(member->image);
    if (error != 0)
        fail(collector, "recording stopped: cannot write", ember_drain_error_text(error));
    remove_member(member);
    return G_SOURCE_REMOVE;
}

static void on_death(void *user, int wait_status)
{
    struct member *const member = user;
    struct ember_ending ending = {.time_ns = ember_monotonic_ns(), .status = -1};
    if (wait_status >= 0) {
        ending.signal = WIFSIGNALED(wait_status) ? (uint32_t)WTERMSIG(wait_status) : 0;
        ending.status = death_shell_status(wait_status);
    }
    member->has_died = true;
    image_end(member->image, ending);
}

/* The same pid with another mark is the same process after an exec. */
static void end_earlier_images(const struct member *member)
{
    const GPtrArray *const members = member->collector->members;
    for (guint i = 0; i < members->len; i++) {
        struct member *const other = members->pdata[i];
        if (other->image != NULL && other->pid == member->pid && other->mark != member->mark) {
            other->has_successor = true;
            image_end(
                other->image,
                (struct ember_ending){.time_ns = ember_monotonic_ns(), .status = -1, .exec = true});
        }
    }
}

static bool is_welcome(struct member *member)
{
    struct collector *const collector = member->collector;
    uint32_t greeting = 0;
    if (!ember_socket_receive(member->connection, &greeting, NULL))
        return false;
    member->mark = greeting >> 8;
    end_earlier_images(member);
    if ((greeting & 0xff) != EMBER_AREA_VERSION) {
        fail(collector, "a process is missing from",
             "its libemberline is of another release; set EMBERLINE_TRACE to record it");
        return false;
    }
    return collector->setting.close_ns == 0 || ember_monotonic_ns() < collector->setting.close_ns;
}

static gboolean on_greeting(int connection, GIOCondition condition, void *user)
{
    (void)condition;
    struct member *const member = user;
    struct collector *const collector = member->collector;
    member->greeting = 0;
    if (!is_welcome(member)) {
        close(connection);
        remove_member(member);
        return G_SOURCE_REMOVE;
    }
    /* The process is waiting for the answer, so its pid is still its own. */
    if (member->pid != (uint32_t)collector->program)
        member->watch = death_watch_create((pid_t)member->pid, on_death, member);
    member->image = image_create(&collector->setting, connection, member->pid, on_drained, member);
    if (member->image == NULL) {
        fail(collector, "a process is missing from", g_strerror(errno));
        remove_member(member);
        return G_SOURCE_REMOVE;
    }
    collector->tally.started++;
    collector->tally.running++;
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
    struct member member = {.collector = collector};
    member.connection = ember_socket_accept(listener, &member.pid);
    if (member.connection >= 0) {
        struct member *const added = g_memdup2(&member, sizeof member);
        added->greeting = g_unix_fd_add(member.connection, G_IO_IN | G_IO_HUP, on_greeting, added);
        g_ptr_array_add(collector->members, added);
    } else if (errno == EMFILE || errno == ENFILE) {
        /* Those that are waiting must not be left to wait. */
        fail(collector, "later processes are missing from", g_strerror(errno));
        stop_listening(&collector->processes);
    }
    return G_SOURCE_CONTINUE;
}

static gboolean on_flush(int listener, GIOCondition condition, void *user)
{
    (void)condition;
    struct collector *const collector = user;
    const int call = ember_socket_accept(listener, NULL);
    if (call < 0)
        return G_SOURCE_CONTINUE;
    for (guint i = 0; i < collector->members->len; i++) {
        const struct member *const member = collector->members->pdata[i];
        if (member->image != NULL)
            image_flush(member->image);
    }
    const int error = destination_error(collector->setting.destination);
    ember_socket_send(call, (uint32_t)error, -1);
    close(call);
    return G_SOURCE_CONTINUE;
}

static struct listener listen_at(const char *name, GUnixFDSourceFunc handler, void *user)
{
    const int fd = ember_socket_listen(name);
    return (struct listener){fd, fd >= 0 ? g_unix_fd_add(fd, G_IO_IN, handler, user) : 0};
}

struct collector *collector_create(struct destination *destination, uint64_t run, GError **error)
{
    struct collector *const collector = g_new0(struct collector, 1);
    collector->setting.destination = destination;
    collector->setting.run = run;
    collector->setting.symbols = symbols_create();
    g_mutex_init(&collector->setting.symbols_lock);
    collector->members = g_ptr_array_new();
    collector->address =
        g_strdup_printf(EMBER_RECORDER_SOCKET_PREFIX "%d-%" PRIx64, getpid(), ember_random());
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
    ember_spares_finish(&collector->setting.spares);
    symbols_destroy(collector->setting.symbols);
    g_mutex_clear(&collector->setting.symbols_lock);
    g_ptr_array_unref(collector->members);
    g_free(collector->address);
    g_free(collector);
}

const char *collector_address(const struct collector *collector)
{
    return collector->address;
}

void collector_start(struct collector *collector, pid_t program, int64_t open_ns, int64_t close_ns)
{
    collector->program = program;
    collector->setting.open_ns = open_ns;
    collector->setting.close_ns = close_ns;
    /* The threads seldom allocate, and would each take longer to set up a heap. */
    mallopt(M_ARENA_MAX, 1);
    collector->setting.may_watch = warmer_start();

    /* Each process takes two descriptors. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

void collector_finish(struct collector *collector, int wait_status)
{
    stop_listening(&collector->processes);
    for (guint i = collector->members->len; i-- > 0;) {
        struct member *const member = collector->members->pdata[i];
        if (member->image == NULL) {
            g_source_remove(member->greeting);
            close(member->connection);
            remove_member(member);
        } else if (member->watch == NULL) {
            on_death(member, wait_status);
        } else if (!death_watch_check(member->watch)) {
            image_end(member->image, (struct ember_ending){.time_ns = ember_monotonic_ns(),
                                                           .status = -1,
                                                           .continues = true});
        }
    }
    while (collector->members->len > 0)
        g_main_context_iteration(NULL, TRUE);
}

struct collector_tally collector_tally(const struct collector *collector)
{
    return collector->tally;
}
