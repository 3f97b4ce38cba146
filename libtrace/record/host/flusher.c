#include "record/host/flusher.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/common/file.h"
#include "record/drain/drain.h"
#include "record/host/sanitizer.h"
#include "record/host/thread.h"
#include "record/host/warn.h"

/* From linux/close_range.h, which older systems lack. */
enum { UNSHARE_FIRST = 2, CLOSE_RANGE_CALL = 436 };

static struct {
    char pattern[PATH_MAX], path[PATH_MAX];
    uint64_t run;
    atomic_bool may_watch;
} trace;

/* Set anew in each image. */
static struct flusher {
    struct ember_drain *drain;
    struct stat file;
    int fd; /* the host's while the thread does not run, and else the thread's */
    bool is_first, has_begun;
    bool is_running, lingers, has_own_descriptors;
    _Atomic uint32_t is_under_way; /* a futex: releases what the thread did in starting */
    pthread_t thread;
} flusher;

static uint64_t pattern_hash(void)
{
    return ember_hash(0, trace.pattern, strlen(trace.pattern));
}

/* A relative path is resolved now, as the program may change its directory. */
static bool resolve(const char *pattern)
{
    size_t length = 0;
    if (pattern[0] != '/') {
        if (getcwd(trace.path, sizeof trace.path) == NULL)
            return false;
        for (const char *at = trace.path; *at != 0 && length < sizeof trace.pattern - 3; at++) {
            if (*at == '%')
                trace.pattern[length++] = '%';
            trace.pattern[length++] = *at;
        }
        trace.pattern[length++] = '/';
    }
    errno = ENAMETOOLONG;
    const size_t room = sizeof trace.pattern - length;
    return (size_t)snprintf(trace.pattern + length, room, "%s", pattern) < room;
}

bool ember_flusher_configure(const char *pattern)
{
    if (!resolve(pattern)) {
        ember_warn("not recording: cannot write %.300s: %s", pattern, ember_error_text(errno));
        return false;
    }
    /* The run is stored with its file's name, so that naming another file starts another run. */
    const char *const inherited = getenv(EMBER_RUN_VARIABLE);
    char *rest = NULL;
    trace.run = inherited != NULL ? strtoull(inherited, &rest, 16) : 0;
    if (rest == NULL || strtoull(rest, NULL, 16) != pattern_hash())
        trace.run = ember_random();
    trace.may_watch = ember_setup.settings.scheduler == EMBER_SCHEDULER_SWITCHES;
    return true;
}

void ember_flusher_tell_descendants(void)
{
    char run[40];
    snprintf(run, sizeof run, "%" PRIx64 " %" PRIx64, trace.run, pattern_hash());
    setenv(EMBER_TRACE_VARIABLE, trace.pattern, 1);
    setenv(EMBER_RUN_VARIABLE, run, 1);
}

/* Returns 0, an errno, EBUSY for a file that another run is writing, or EEXIST for one that is no
 * trace. */
static int claim(uint32_t pid)
{
    if (!ember_expand_path(trace.pattern, pid, trace.path, sizeof trace.path))
        return ENAMETOOLONG;
    flusher.fd = ember_file_open(trace.path);
    if (flusher.fd < 0)
        return errno;
    const enum ember_claim claim = ember_file_claim(flusher.fd, trace.run);
    flusher.is_first = claim == EMBER_CLAIM_ALONE;
    int error = claim == EMBER_CLAIM_IN_USE ? EBUSY : claim == EMBER_CLAIM_FOREIGN ? EEXIST : 0;
    if (flusher.is_first)
        ember_file_make_private(flusher.fd);
    if (fstat(flusher.fd, &flusher.file) != 0 ||
        (flusher.is_first && flusher.file.st_size != 0 && ftruncate(flusher.fd, 0) != 0))
        error = errno;
    if (error != 0)
        ember_close(flusher.fd);
    return error;
}

static struct ember_ring *ring_at(void *host, uint32_t index, size_t ring_bytes)
{
    (void)ring_bytes;
    return ((struct ember_host *)host)->threads[index].ring;
}

static bool holds_the_file(void)
{
    struct stat now;
    return fstat(flusher.fd, &now) == 0 && ember_is_same_file(&now, &flusher.file);
}

static int write_block(void *host, const uint8_t *bytes, size_t size_bytes)
{
    (void)host;
    return flusher.has_own_descriptors || holds_the_file()
               ? ember_write_all(flusher.fd, bytes, size_bytes)
               : EBADF;
}

struct ember_area *ember_flusher_open(struct ember_host *host)
{
    flusher = (struct flusher){.fd = -1};
    int error = claim(host->pid);
    if (error == EBUSY) {
        const size_t length = strlen(trace.pattern);
        ember_warn("%.200s is in use, so this run is recorded in %.200s.%u", trace.path, trace.path,
                   host->pid);
        snprintf(trace.pattern + length, sizeof trace.pattern - length, ".%u", host->pid);
        error = claim(host->pid);
    }
    if (error == EEXIST) {
        ember_warn("not recording: %.300s is not a trace, and is left as it is; move it away, or "
                   "set " EMBER_TRACE_VARIABLE " to another name",
                   trace.path);
        return NULL;
    }
    struct ember_area *const area = error == 0 ? ember_map(ember_area_bytes()) : NULL;
    if (area != NULL)
        flusher.drain = ember_drain_create(&(struct ember_drain_options){
            .area = area,
            .run = trace.run,
            .pid = host->pid,
            .may_watch = trace.may_watch ? &trace.may_watch : NULL,
            .user = host,
            .ring = ring_at,
            .write = write_block,
        });
    if (flusher.drain == NULL) {
        if (error == 0)
            ember_close(flusher.fd);
        ember_warn("not recording: cannot write %.300s: %s", trace.path,
                   ember_error_text(error != 0 ? error : ENOMEM));
        return NULL;
    }
    host->ring_limit = EMBER_MAX_RINGS;
    return area;
}

/* Leaves this thread with the file alone, in a table of its own. Before Linux 5.9 it cannot, and
 * each write first makes sure of its descriptor. */
static bool take_own_descriptors(void)
{
    const uint32_t fd = (uint32_t)flusher.fd;
    if (syscall(CLOSE_RANGE_CALL, fd + 1, UINT32_MAX, UNSHARE_FIRST) != 0)
        return false;
    if (fd > 0)
        syscall(CLOSE_RANGE_CALL, 0, fd - 1, 0);
    return true;
}

static void *run(void *unused)
{
    ember_inside = true;
    ember_hide_thread(true);
    prctl(PR_SET_NAME, "emberline");
    flusher.has_own_descriptors = take_own_descriptors();
    if (!flusher.has_begun) {
        ember_drain_start(flusher.drain);
        if (flusher.is_first)
            ember_file_share(flusher.fd);
        flusher.has_begun = true;
    }
    atomic_store(&flusher.is_under_way, 1);
    ember_futex_wake(&flusher.is_under_way);

    ember_drain_run(flusher.drain, flusher.has_own_descriptors);
    /* Made after the last thread had ended, its own end would have libc call exit() again. */
    while (flusher.lingers)
        ember_futex_wait(&flusher.is_under_way, 1, EMBER_SECOND);
    ember_hide_thread(false);
    return unused;
}

/* The thread inherits the mask of the lock's holder, which blocks every signal. */
static void launch(void)
{
    atomic_store(&flusher.is_under_way, 0);
    const int error = pthread_create(&flusher.thread, NULL, run, NULL);
    flusher.is_running = error == 0;
    while (error == 0 && atomic_load(&flusher.is_under_way) == 0)
        ember_futex_wait(&flusher.is_under_way, 0, EMBER_SECOND);
    if (error != 0)
        ember_drain_fail(flusher.drain, error);
    if (error != 0 || flusher.has_own_descriptors)
        ember_close(flusher.fd);
}

static bool has_stopped(void)
{
    return ember_area_has_stopped(ember_setup.host->area, false);
}

bool ember_flusher_start(void)
{
    launch();
    if (!has_stopped())
        return true;
    ember_flusher_join();
    ember_warn("not recording: cannot write %.300s: %s", trace.path,
               ember_drain_error_text(ember_drain_error(flusher.drain)));
    return false;
}

void ember_flusher_join(void)
{
    if (!flusher.is_running || flusher.lingers)
        return;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_join(flusher.thread, NULL);
    pthread_setcancelstate(cancel_state, NULL);
    flusher.is_running = false;
}

static int reopen(void)
{
    const bool is_regular = S_ISREG(flusher.file.st_mode);
    const int fd = ember_open(trace.path, is_regular ? O_RDWR | O_APPEND : O_WRONLY | O_NONBLOCK);
    if (fd >= 0 && is_regular)
        ember_file_share(fd);
    else if (fd >= 0)
        fcntl(fd, F_SETFL, 0);
    return fd;
}

void ember_flusher_pause(void)
{
    if (!flusher.is_running || flusher.lingers)
        return;
    /* Opened before the thread's copy closes, which would end a pipe or let another run in. */
    const int fd = flusher.has_own_descriptors ? reopen() : flusher.fd;
    ember_drain_pause(flusher.drain);
    ember_flusher_join();
    flusher.fd = fd;
}

void ember_flusher_resume(void)
{
    if (flusher.is_running || has_stopped())
        return;
    if (!holds_the_file())
        flusher.fd = reopen();
    const int error = flusher.fd < 0 ? errno : holds_the_file() ? 0 : ESTALE;
    if (error == 0) {
        launch();
        return;
    }
    ember_close(flusher.fd);
    ember_drain_fail(flusher.drain, error);
}

void ember_flusher_resume_for_exit(void)
{
    if (flusher.is_running)
        return;
    flusher.lingers = true;
    ember_flusher_resume();
}

void ember_flusher_report(void)
{
    const int error = ember_drain_error(flusher.drain);
    if (error != 0)
        ember_warn("recording stopped: cannot write %.300s: %s", trace.path,
                   ember_drain_error_text(error));
}
