#include "recorder/death.h"

#include <errno.h>
#include <glib-unix.h>
#include <poll.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/common/usage.h"

enum { LOOK_EVERY_MS = 50 }; /* without a pidfd, as before Linux 5.3 */

struct death_watch {
    pid_t pid;
    int pidfd;
    guint source; /* 0 once it has told */
    void (*tell)(void *user, int wait_status);
    void *user;
};

/* The first version of the kernel's struct pidfd_info. It has the status from Linux 6.15. */
struct process_info {
    uint64_t mask, cgroup;
    uint32_t ids[11];
    int32_t wait_status;
};
#define GET_PROCESS_INFO _IOWR(0xff, 11, struct process_info)
enum { INFO_HAS_STATUS = 8 };

/* /proc has it until the parent has waited, and the pidfd afterwards. */
static int wait_status_of(const struct death_watch *watch)
{
    const uint32_t pid = (uint32_t)watch->pid;
    const int64_t of_zombie = ember_sample_stat(pid, pid, EMBER_STAT_WAIT_STATUS);
    struct process_info info = {.mask = INFO_HAS_STATUS};
    if (ioctl(watch->pidfd, GET_PROCESS_INFO, &info) == 0 && (info.mask & INFO_HAS_STATUS) != 0)
        return info.wait_status;
    return (int)of_zombie;
}

bool death_watch_check(struct death_watch *watch)
{
    if (watch->source == 0)
        return true;
    const bool is_dead = watch->pidfd >= 0
                             ? poll(&(struct pollfd){watch->pidfd, POLLIN, 0}, 1, 0) > 0
                             : kill(watch->pid, 0) != 0 && errno == ESRCH;
    if (is_dead) {
        g_clear_handle_id(&watch->source, g_source_remove);
        watch->tell(watch->user, wait_status_of(watch));
    }
    return is_dead;
}

static gboolean on_time(void *watch)
{
    return !death_watch_check(watch);
}

static gboolean on_pidfd(int pidfd, GIOCondition condition, void *watch)
{
    (void)pidfd;
    (void)condition;
    return on_time(watch);
}

struct death_watch *death_watch_create(pid_t pid, void (*tell)(void *user, int wait_status),
                                       void *user)
{
    struct death_watch *const watch = g_new(struct death_watch, 1);
    *watch = (struct death_watch){pid, (int)syscall(SYS_pidfd_open, pid, 0), 0, tell, user};
    watch->source = watch->pidfd >= 0 ? g_unix_fd_add(watch->pidfd, G_IO_IN, on_pidfd, watch)
                                      : g_timeout_add(LOOK_EVERY_MS, on_time, watch);
    return watch;
}

void death_watch_destroy(struct death_watch *watch)
{
    if (watch == NULL)
        return;
    g_clear_handle_id(&watch->source, g_source_remove);
    if (watch->pidfd >= 0)
        close(watch->pidfd);
    g_free(watch);
}

int death_shell_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}
