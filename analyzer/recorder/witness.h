/* Tells a signal that was sent to `record` alone from one sent to its whole process group, which
 * the program has had already. The kernel does not say which it was. So `record` keeps a small idle
 * process in the group, the witness, and asks whether the signal came to that too. */
#ifndef ANALYZER_RECORDER_WITNESS_H
#define ANALYZER_RECORDER_WITNESS_H

#include <stdbool.h>
#include <sys/types.h>

/* All zero, or one that could not be started, has seen nothing. */
struct witness {
    pid_t pid;
    int socket;
};

/* Call it with the signals blocked, and before any thread is made. */
void witness_start(struct witness *witness);
void witness_finish(struct witness *witness);

/* Whether the witness has had the signal since it was last asked about it. If not, and if it should
 * be `patient`, it waits a moment, for a sender that goes through the processes one by one. */
bool witness_has_seen(struct witness *witness, int signal, bool patient);

#endif
