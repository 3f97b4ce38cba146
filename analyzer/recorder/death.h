/* Notices the deaths of processes that are not our children, on the default main loop. */
#ifndef ANALYZER_RECORDER_DEATH_H
#define ANALYZER_RECORDER_DEATH_H

#include <glib.h>
#include <stdint.h>

struct death_watch {
    int epoll_fd;
    guint source;
    void (*tell)(void *user, uint32_t pid);
    void *user;
};

void death_watch_init(struct death_watch *watch, void (*tell)(void *user, uint32_t pid),
                      void *user);
void death_watch_finish(struct death_watch *watch);

/* Returns a pidfd, which `tell` must close; closing it earlier ends the watch. It is -1 before
 * Linux 5.3, and when descriptors run short. The caller must then poll. */
int death_watch_add(const struct death_watch *watch, uint32_t pid);

/* Tells now of those that are dead. */
void death_watch_check(const struct death_watch *watch);

/* A dead process's status as from waitpid(), or -1 if it cannot be known. `pidfd` may be -1. */
int death_wait_status(uint32_t pid, int pidfd);

/* The exit status, or 128 and the signal. */
int death_shell_status(int wait_status);

#endif
