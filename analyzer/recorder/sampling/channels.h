/* Finds out whom a sleeping thread waits for: another thread of the run, or the outside world. It
 * looks only at what /proc and the kernel's list of sockets show, and never opens the program's
 * files. All of it is for the sampler's thread, under the sampler's lock. */
#ifndef ANALYZER_RECORDER_SAMPLING_CHANNELS_H
#define ANALYZER_RECORDER_SAMPLING_CHANNELS_H

#include <stdint.h>

struct ember_sampled_thread;

struct channels;

struct channels *channels_create(void);
void channels_destroy(struct channels *channels);

/* Call it at each visit to a sleeping thread. It queues one wait_peer event for a sleep, as soon as
 * it can tell. */
void channels_look(struct channels *channels, struct ember_sampled_thread *thread, int64_t now_ns);

#endif
