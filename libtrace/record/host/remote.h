/* Under `emberline record`: gets the area and the rings from it. The process keeps no descriptor,
 * so nothing that it does to its own can disturb the recording. All with the host's lock held. */
#ifndef EMBER_RECORD_REMOTE_H
#define EMBER_RECORD_REMOTE_H

#include "record/host/host.h"

void ember_remote_configure(const char *socket_name);

/* Fills in `ember_setup.shared`, or returns false after any warning that is due. */
bool ember_remote_open(void);

#endif
