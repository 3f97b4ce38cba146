#include "recorder/death.h"

#include <glib-unix.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "recorder/procfs.h"

/* Left free for connections, /proc and the files that name the program's code. */
enum { SPARE_DESCRIPTORS = 128 };

/* The first version of the kernel's struct pidfd_info. It has the status from Linux 6.15. */
struct process_info {
    uint64_t mask, cgroup;
    uint32_t ids[11];
    int32_t wait_status;
};
#define GET_PROCESS_INFO _IOWR(0xff, 11, struct process_info)
enum { INFO_HAS_STATUS = 8 };

void death_watch_check(const struct death_watch *watch)
{
    for (struct epoll_event event; epoll_wait(watch->epoll_fd, &event, 1, 0) == 1;)
        watch->tell(watch->user, event.data.u32);
}

static gboolean on_ready(int fd, GIOCondition condition, void *watch)
{
    (void)fd;
    (void)condition;
    death_watch_check(watch);
    return G_SOURCE_CONTINUE;
}

void death_watch_init(struct death_watch *watch, void (*tell)(void *user, uint32_t pid), void *user)
{
    *watch = (struct death_watch){epoll_create1(EPOLL_CLOEXEC), 0, tell, user};
    if (watch->epoll_fd >= 0)
        watch->source = g_unix_fd_add(watch->epoll_fd, G_IO_IN, on_ready, watch);
}

void death_watch_finish(struct death_watch *watch)
{
    g_clear_handle_id(&watch->source, g_source_remove);
    if (watch->epoll_fd >= 0)
        close(watch->epoll_fd);
}

int death_watch_add(const struct death_watch *watch, uint32_t pid)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    const int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    struct epoll_event event = {.events = EPOLLIN | EPOLLONESHOT, .data.u32 = pid};
    if (pidfd < 0 || ((rlim_t)pidfd + SPARE_DESCRIPTORS < limit.rlim_cur &&
                      epoll_ctl(watch->epoll_fd, EPOLL_CTL_ADD, pidfd, &event) == 0))
        return pidfd;
    close(pidfd);
    return -1;
}

static int status_after_reaping(int pidfd)
{
    struct process_info info = {.mask = INFO_HAS_STATUS};
    return ioctl(pidfd, GET_PROCESS_INFO, &info) == 0 && (info.mask & INFO_HAS_STATUS) != 0
               ? info.wait_status
               : -1;
}

/* /proc has it until the parent has waited, and the pidfd afterwards. */
int death_wait_status(uint32_t pid, int pidfd)
{
    int status = status_after_reaping(pidfd);
    if (status >= 0)
        return status;
    struct process_stat stat;
    const bool is_zombie = procfs_read_stat(pid, &stat) && stat.is_zombie;
    status = status_after_reaping(pidfd);
    return status < 0 && is_zombie ? stat.wait_status : status;
}

int death_shell_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}
