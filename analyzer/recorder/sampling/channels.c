#include "recorder/sampling/channels.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/common/system.h"
#include "recorder/sampling/calls.h"
#include "recorder/sampling/memory.h"
#include "recorder/sampling/sockets.h"
#include "recorder/sampling/state.h"

enum {
    MOST_WATCHED = 32,      /* of the descriptors that one call watches, so many are looked at */
    MOST_SEARCHED = 2048,   /* descriptors, in one search for the other end of a channel */
    MOST_REMEMBERED = 4096, /* channels */
    REST_PER_SEARCH = 100,  /* so searches take a hundredth of the time at most */
};

/* The other end may have been opened, or its process found, only after the search. */
#define FIRST_DOUBT_NS (5 * EMBER_MS)
/* A child may be this old, and not yet have been found. */
#define UNFOUND_NS (50 * EMBER_MS)
/* A sleep whose peer is not known is looked at again, at so many visits. */
enum { MOST_LOOKS = 64 };

/* Of several descriptors, the one with the highest of these counts. */
enum peer {
    PEER_UNKNOWN, /* also for a call that waits for nobody, such as a sleep */
    PEER_SELF,    /* a descriptor that serves only to wake the process */
    PEER_RECORDED,
    PEER_OUTSIDE,
};

/* A pipe, a FIFO or a socket. */
struct channel {
    enum peer peer;
    bool is_listening;
    int64_t first_seen_ns, doubted_ns; /* unless it is PEER_RECORDED, it is searched for again */
};

struct channels {
    GHashTable *known; /* by "PID LINK" */
    int64_t rest_until_ns;
};

/* One end of a channel, as /proc/PID/fd shows it. */
struct end {
    char link[256]; /* such as "pipe:[1234]", or a path */
    mode_t access;  /* S_IRUSR, S_IWUSR or both */
};

struct channels *channels_create(void)
{
    struct channels *channels = g_new0(struct channels, 1);
    channels->known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return channels;
}

void channels_destroy(struct channels *channels)
{
    g_hash_table_unref(channels->known);
    g_free(channels);
}

static bool read_link(int folder, const char *name, struct end *end)
{
    const ssize_t length = readlinkat(folder, name, end->link, sizeof end->link - 1);
    end->link[MAX(length, 0)] = '\0';
    return length > 0;
}

static mode_t access_of(int folder, const char *name)
{
    struct stat status = {0};
    fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW);
    return status.st_mode & (S_IRUSR | S_IWUSR);
}

/* Whether a process has this end open. Each descriptor that is looked at comes out of `budget`. */
static bool holds(uint32_t pid, const struct end *wanted, int32_t *budget)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/fd", pid);
    DIR *folder = opendir(path);
    if (folder == NULL)
        return false;
    bool is_found = false;
    for (const struct dirent *entry; !is_found && (*budget)-- > 0 && (entry = readdir(folder));) {
        struct end end;
        is_found = read_link(dirfd(folder), entry->d_name, &end) &&
                   strcmp(end.link, wanted->link) == 0 &&
                   (access_of(dirfd(folder), entry->d_name) & wanted->access) != 0;
    }
    closedir(folder);
    return is_found;
}

static enum peer find_holder(const struct ember_sampled_thread *thread, const struct end *wanted)
{
    int32_t budget = MOST_SEARCHED;
    GHashTableIter each;
    void *pid = NULL;
    g_hash_table_iter_init(&each, thread->sampler->processes);
    while (budget > 0 && g_hash_table_iter_next(&each, &pid, NULL))
        if (GPOINTER_TO_UINT(pid) != thread->files.pid &&
            holds(GPOINTER_TO_UINT(pid), wanted, &budget))
            return PEER_RECORDED;
    if (holds(thread->files.pid, wanted, &budget))
        return PEER_SELF;
    return budget > 0 ? PEER_OUTSIDE : PEER_UNKNOWN;
}

static void search(const struct ember_sampled_thread *thread, const struct end *own,
                   struct channel *channel)
{
    static const char socket_prefix[] = "socket:[";
    struct end other = *own;
    other.access = own->access == S_IRUSR ? S_IWUSR : S_IRUSR;
    if (g_str_has_prefix(own->link, socket_prefix)) {
        const struct socket_ends ends = socket_find_ends(
            thread->files.pid, g_ascii_strtoull(own->link + strlen(socket_prefix), NULL, 10));
        channel->is_listening = ends.is_listening;
        channel->peer = PEER_OUTSIDE;
        if (ends.peer == 0)
            return;
        snprintf(other.link, sizeof other.link, "%s%" PRIu64 "]", socket_prefix, ends.peer);
    }
    channel->peer = find_holder(thread, &other);
    if (channel->peer == PEER_OUTSIDE && ember_monotonic_ns() - channel->first_seen_ns < UNFOUND_NS)
        channel->peer = PEER_UNKNOWN;
}

static const struct channel *find_channel(struct channels *channels,
                                          const struct ember_sampled_thread *thread,
                                          const struct end *own)
{
    const int64_t now_ns = ember_monotonic_ns();
    g_autofree char *key = g_strdup_printf("%" PRIu32 " %s", thread->files.pid, own->link);
    struct channel *channel = g_hash_table_lookup(channels->known, key);
    if (channel == NULL) {
        if (g_hash_table_size(channels->known) >= MOST_REMEMBERED)
            g_hash_table_remove_all(channels->known);
        channel = g_new0(struct channel, 1);
        channel->first_seen_ns = now_ns;
        g_hash_table_insert(channels->known, g_steal_pointer(&key), channel);
    }
    if (channel->peer != PEER_RECORDED &&
        now_ns >= MAX(channel->doubted_ns, channels->rest_until_ns)) {
        search(thread, own, channel);
        /* Time in which nothing was searched for is credit, up to a second of it. */
        channels->rest_until_ns = MAX(channels->rest_until_ns, now_ns - EMBER_SECOND) +
                                  REST_PER_SEARCH * (ember_monotonic_ns() - now_ns);
        channel->doubted_ns = now_ns + MAX(now_ns - channel->first_seen_ns, FIRST_DOUBT_NS);
    }
    return channel;
}

/* Of the kernel's anonymous files, an eventfd and a signalfd are ways to be woken, and a pidfd is a
 * process. A timer or a watch on files is the outside world. */
static enum peer peer_of_anonymous(const char *link)
{
    if (strstr(link, "pidfd") != NULL)
        return PEER_RECORDED;
    const bool wakes = strstr(link, "[eventfd]") != NULL || strstr(link, "[signalfd]") != NULL;
    return wakes ? PEER_SELF : strstr(link, "[eventpoll]") != NULL ? PEER_UNKNOWN : PEER_OUTSIDE;
}

/* A server that `is_watching` many descriptors waits for its clients, not for one more of them. */
static enum peer peer_of_descriptor(struct channels *channels,
                                    const struct ember_sampled_thread *thread, int64_t fd,
                                    bool is_watching)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/fd/%" PRId64, thread->files.tid, fd);
    struct end own;
    if (!read_link(AT_FDCWD, path, &own))
        return PEER_UNKNOWN;
    if (g_str_has_prefix(own.link, "anon_inode:") || g_str_has_prefix(own.link, "pidfd:"))
        return peer_of_anonymous(own.link);
    /* The kernel has a file's type at hand, so a network's server need not be asked. */
    struct statx status;
    if (own.link[0] == '/' &&
        (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &status) != 0 ||
         !S_ISFIFO(status.stx_mode)))
        return PEER_OUTSIDE;
    own.access = access_of(AT_FDCWD, path);
    const struct channel *channel = find_channel(channels, thread, &own);
    return channel->is_listening && is_watching ? PEER_UNKNOWN : channel->peer;
}

struct watched {
    int32_t fds[MOST_WATCHED];
    uint32_t count;
};

static void watch(struct watched *watched, int64_t fd)
{
    if (fd >= 0 && watched->count < MOST_WATCHED)
        watched->fds[watched->count++] = (int32_t)fd;
}

static void list_polled(uint32_t tid, const uint64_t *arguments, struct watched *watched)
{
    struct pollfd fds[MOST_WATCHED];
    const uint64_t count = MIN((uint32_t)arguments[1], (uint32_t)MOST_WATCHED);
    if (memory_read(tid, arguments[0], fds, count * sizeof *fds))
        for (uint64_t i = 0; i < count; i++)
            watch(watched, fds[i].events != 0 ? fds[i].fd : -1);
}

static void list_selected(uint32_t tid, const uint64_t *arguments, struct watched *watched)
{
    uint8_t bits[FD_SETSIZE / 8];
    const uint32_t count = MIN((uint32_t)arguments[0], (uint32_t)FD_SETSIZE);
    for (size_t set = 1; set <= 2; set++)
        if (arguments[set] != 0 && memory_read(tid, arguments[set], bits, (count + 7) / 8))
            for (uint32_t fd = 0; fd < count; fd++)
                watch(watched, (bits[fd / 8] >> fd % 8 & 1) != 0 ? (int64_t)fd : -1);
}

static void list_epolled(uint32_t tid, const uint64_t *arguments, struct watched *watched)
{
    char path[64], text[4096];
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/fdinfo/%" PRIu32, tid, (uint32_t)arguments[0]);
    ember_read_file(path, text, sizeof text);
    for (const char *at = text; (at = strstr(at, "\ntfd:")) != NULL; at++)
        watch(watched, g_ascii_strtoll(at + strlen("\ntfd:"), NULL, 10));
}

/* A call that watches several descriptors, and which argument limits its time. */
static const struct watcher {
    const char *call;
    void (*list)(uint32_t tid, const uint64_t *arguments, struct watched *watched);
    uint8_t limit;
    bool is_in_ms; /* and negative for none; else the limit is a pointer */
} watchers[] = {
    {"poll", list_polled, 2, true},           {"ppoll", list_polled, 2, false},
    {"select", list_selected, 4, false},      {"pselect6", list_selected, 4, false},
    {"epoll_wait", list_epolled, 3, true},    {"epoll_pwait", list_epolled, 3, true},
    {"epoll_pwait2", list_epolled, 3, false},
};

static bool has_children(struct ember_sampled_thread *thread)
{
    return task_files_has_children(&thread->files);
}

static bool has_company(struct ember_sampled_thread *thread)
{
    return thread->process->thread_count > 1 || has_children(thread);
}

/* Anything from outside may be what the thread waits for. An event loop that watches only its own
 * means of waking, for a limited time, waits for a timer, unless it has children to wait for. */
static enum peer peer_of_watcher(struct channels *channels, struct ember_sampled_thread *thread,
                                 const struct watcher *watcher, const uint64_t *arguments)
{
    struct watched watched = {0};
    watcher->list(thread->files.tid, arguments, &watched);
    enum peer peer = PEER_UNKNOWN;
    for (uint32_t i = 0; i < watched.count && peer != PEER_OUTSIDE; i++) {
        const enum peer own = peer_of_descriptor(channels, thread, watched.fds[i], true);
        peer = MAX(peer, own);
    }
    if (peer != PEER_SELF)
        return peer;
    const uint64_t limit = arguments[watcher->limit];
    const bool is_endless = watcher->is_in_ms ? (int32_t)limit < 0 : limit == 0;
    return (is_endless ? has_company(thread) : has_children(thread)) ? PEER_RECORDED : PEER_OUTSIDE;
}

static enum peer find_peer(struct channels *channels, struct ember_sampled_thread *thread)
{
    const struct sleep *const sleep = &thread->sleep;
    const struct call call = call_describe(sleep->call);
    for (size_t i = 0; i < G_N_ELEMENTS(watchers); i++)
        if (strcmp(call.name, watchers[i].call) == 0)
            return peer_of_watcher(channels, thread, &watchers[i], sleep->arguments);
    if ((call.flags & CALL_AWAITS_SIGNAL) != 0) /* as a shell does for its children */
        return has_children(thread) ? PEER_RECORDED : PEER_UNKNOWN;
    if ((call.flags & CALL_TRANSFERS) == 0)
        return PEER_UNKNOWN;
    enum peer peer = peer_of_descriptor(channels, thread, (int32_t)sleep->arguments[0], false);
    /* Between a file and a pipe, it is nearly always the pipe that makes a thread wait. */
    if (sleep->call == SYS_splice && peer == PEER_OUTSIDE)
        peer = peer_of_descriptor(channels, thread, (int32_t)sleep->arguments[2], false);
    if (peer != PEER_SELF)
        return peer;
    return has_company(thread) ? PEER_RECORDED : PEER_OUTSIDE;
}

void channels_look(struct channels *channels, struct ember_sampled_thread *thread, int64_t now_ns)
{
    if (thread->sleep.peer_looks >= MOST_LOOKS)
        return;
    const enum peer peer = find_peer(channels, thread);
    thread->sleep.peer_looks = peer == PEER_UNKNOWN ? thread->sleep.peer_looks + 1 : MOST_LOOKS;
    if (peer != PEER_UNKNOWN)
        queue_peer(thread, now_ns, peer == PEER_RECORDED);
}
