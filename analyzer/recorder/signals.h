/* Makes `record` transparent to signals: one that is sent to `record` goes to the program, and one
 * that is sent to the process group reaches the program once. It works on the default main loop. */
#ifndef ANALYZER_RECORDER_SIGNALS_H
#define ANALYZER_RECORDER_SIGNALS_H

#include <glib.h>
#include <signal.h>

#include "recorder/witness.h"

/* What `record` was given, and so what the program must get. */
struct given_signals {
    sigset_t mask;
    struct sigaction on_child;
};

/* The owner sets the first group. */
struct signals {
    void (*on_child)(void *user); /* SIGCHLD */
    void *user;

    pid_t program;        /* 0 while there is none to pass signals to */
    bool was_interrupted; /* by Ctrl+C */
    bool was_told_to_end; /* by SIGINT, SIGTERM or the like, while there was no program */

    struct given_signals given;
    struct witness witness;
    int fd;
    guint source;
};

/* Blocks the signals for good, so call it before any thread is made. False sets errno. */
bool signals_init(struct signals *signals);
void signals_finish(struct signals *signals);

/* Passes signals to this child from now on. Call it before any thread is made. */
void signals_pass_to(struct signals *signals, pid_t program);

/* Whether a blocked signal was pending, which it then no longer is. Any thread may call it. */
bool signals_take_pending(int signal);

/* If Ctrl+C killed the program, dies the same way, which is what makes a shell leave its loop. */
void signals_die_as_program(const struct signals *signals, int wait_status);

#endif
