/* Notices the death of a process that is not our child, and finds out how it died if it can. */
#ifndef ANALYZER_RECORDER_DEATH_H
#define ANALYZER_RECORDER_DEATH_H

#include <stdbool.h>
#include <sys/types.h>

struct death_watch;

/* `tell` is called once, on the default main loop, with a status as from waitpid(), or -1. */
struct death_watch *death_watch_create(pid_t pid, void (*tell)(void *user, int wait_status),
                                       void *user);
void death_watch_destroy(struct death_watch *watch);

/* Looks now, and tells if that is due. Returns whether the process is dead. */
bool death_watch_check(struct death_watch *watch);

/* The exit status, or 128 and the signal. */
int death_shell_status(int wait_status);

#endif
