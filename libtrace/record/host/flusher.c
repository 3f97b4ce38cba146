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
    struct ember_encoder *encoder;
    struct ember_doorbell doorbell;
    atomic_bool must_pause;
    struct stat file;
    int fd; /* the host's while the thread does not run, and else the thread's */
    bool is_first;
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
static int reserve_file(uint32_t pid)
{
    if (!ember_expand_path(trace.pattern, pid, trace.path, sizeof trace.path))
        return ENAMETOOLONG;
    flusher.fd = ember_file_open(trace.path);
    if (flusher.fd < 0)
        return errno;
    const enum ember_reservation found = ember_file_reserve(flusher.fd, trace.run);
    flusher.is_first = found == EMBER_FILE_ALONE;
    int error = found == EMBER_FILE_IN_USE ? EBUSY : found == EMBER_FILE_FOREIGN ? EEXIST : 0;
    if (flusher.is_first)
        ember_file_make_private(flusher.fd);
    if (fstat(flusher.fd, &flusher.file) != 0 ||
        (flusher.is_first && flusher.file.st_size != 0 && ftruncate(flusher.fd, 0) != 0))
        error = errno;
    if (error != 0)
        ember_close(flusher.fd);
    return error;
}

static bool holds_the_file(void)
{
    struct stat now;
    return fstat(flusher.fd, &now) == 0 && ember_is_same_file(&now, &flusher.file);
}

static int write_block(void *unused, const uint8_t *bytes, size_t size_bytes)
{
    (void)unused;
    return flusher.has_own_descriptors || holds_the_file()
               ? ember_write_all(flusher.fd, bytes, size_bytes)
               : EBADF;
}

bool ember_flusher_open(uint32_t pid)
{
    memset(&flusher, 0, sizeof flusher);
    flusher.fd = -1;
    int error = reserve_file(pid);
    if (error == EBUSY) {
        const size_t length = strlen(trace.pattern);
        ember_warn("%.200s is in use, so this run is recorded in %.200s.%u", trace.path, trace.path,
                   pid);
        snprintf(trace.pattern + length, sizeof trace.pattern - length, ".%u", pid);
        error = reserve_file(pid);
    }
    if (error == EEXIST) {
        ember_warn("not recording: %.300s is not a trace, and is left as it is; move it away, or "
                   "set " EMBER_TRACE_VARIABLE " to another name",
                   trace.path);
        return false;
    }
    if (error == 0 && ember_shared_init(&ember_setup.shared, -1)) {
        ember_setup.shared.doorbell = &flusher.doorbell;
        flusher.encoder = ember_encoder_create();
        flusher.drain = ember_drain_create(&(struct ember_drain_options){
            .shared = &ember_setup.shared,
            .run = trace.run,
            .pid = pid,
            .may_watch = trace.may_watch ? &trace.may_watch : NULL,
            .write = write_block,
        });
    }
    if (flusher.drain == NULL) {
        if (error == 0)
            ember_close(flusher.fd);
        ember_warn("not recording: cannot write %.300s: %s", trace.path,
                   ember_error_text(error != 0 ? error : ENOMEM));
        return false;
    }
    return true;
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

/* Returns when to take the next, or EMBER_DRAIN_DONE once the recording has stopped. */
static int64_t take_step(void)
{
    const int64_t next_ns =
        ember_drain_step(flusher.drain, flusher.encoder, flusher.has_own_descriptors);
    if (next_ns == EMBER_DRAIN_DONE)
        ember_drain_finish(flusher.drain, flusher.encoder);
    return next_ns;
}

/* The first step writes the stream's first block, and the thread's creator waits for it. */
static void announce_start(void)
{
    if (atomic_load(&flusher.is_under_way) != 0)
        return;
    if (flusher.is_first)
        ember_file_share(flusher.fd);
    atomic_store(&flusher.is_under_way, 1);
    ember_futex_wake(&flusher.is_under_way);
}

static void *run(void *unused)
{
    ember_inside = true;
    ember_hide_thread(true);
    prctl(PR_SET_NAME, "emberline");
    flusher.has_own_descriptors = take_own_descriptors();
    for (;;) {
        const uint32_t ring_count = atomic_load(&flusher.doorbell.ring_count);
        const bool pauses = atomic_exchange(&flusher.must_pause, false);
        const int64_t next_ns = take_step();
        announce_start();
        if (pauses || next_ns == EMBER_DRAIN_DONE)
            break;
        ember_doorbell_wait(&flusher.doorbell, ring_count, next_ns);
    }
    ember_drain_stop_listening(flusher.drain);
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
    return ember_area_has_stopped(&ember_setup.shared);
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
    atomic_store(&flusher.must_pause, true);
    ember_area_wake_drainer(&ember_setup.shared);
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
    else if (atomic_load(&ember_setup.shared.area->lacked_memory) != 0)
        ember_warn(
            "some events were not recorded: no more memory could be mapped. Raise `ulimit -v`");
}
