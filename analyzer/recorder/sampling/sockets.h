/* Asks the kernel which socket is at the other end of one, as `ss` does. Sockets go by inode. */
#ifndef ANALYZER_RECORDER_SAMPLING_SOCKETS_H
#define ANALYZER_RECORDER_SAMPLING_SOCKETS_H

#include <stdbool.h>
#include <stdint.h>

struct socket_ends {
    bool is_listening;
    uint64_t peer; /* 0 if it has none on this machine */
};

/* Knows Unix sockets, and TCP and UDP in the network of process `pid`. For any other socket it
 * gives no peer. It can take some milliseconds. */
struct socket_ends socket_find_ends(uint32_t pid, uint64_t inode);

#endif
