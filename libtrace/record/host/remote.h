/* Under `emberline record`: gets the area and the rings from it. The process keeps no descriptor,
 * so nothing that it does to its own can disturb the recording. All with the host's lock held. */
#ifndef EMBER_RECORD_REMOTE_H
#define EMBER_RECORD_REMOTE_H

#include "record/host/host.h"

void ember_remote_configure(const char *socket_name);

/* Returns the area and sets the limit of rings, or returns NULL after any warning that is due. */
struct ember_area *ember_remote_open(struct ember_host *host);

/* The next ring, or NULL. */
struct ember_ring *ember_remote_ring(size_t ring_bytes);

#endif
