/* With EMBERLINE_TRACE alone: the trace's file, and the thread that drains the rings into it.
 *
 * The thread has a table of descriptors of its own, so the program can neither close the file nor
 * have one of its own written to. Call these with the host's lock held, unless noted. */
#ifndef EMBER_RECORD_FLUSHER_H
#define EMBER_RECORD_FLUSHER_H

#include "record/host/host.h"

/* Before the host exists. Those that can fail have warned when they do. */
bool ember_flusher_configure(const char *pattern);

/* Locks the file, and fills in `ember_setup.shared`. */
bool ember_flusher_open(uint32_t pid);

/* Once the area is ready. Returns when the stream's first block is in the file. */
bool ember_flusher_start(void);

/* Puts the file and the run into the environment. It needs no lock. */
void ember_flusher_tell_descendants(void);

/* The thread lives only while a recorded one does, so that it never keeps the process alive. */
void ember_flusher_pause(void);
void ember_flusher_resume(void);
void ember_flusher_resume_for_exit(void);

/* Once the recording has stopped. The second warns if that was a failure, and needs no lock. */
void ember_flusher_join(void);
void ember_flusher_report(void);

#endif
