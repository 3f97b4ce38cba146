/* The recorder's local sockets. They have abstract names, so nothing is left behind, and each end
 * checks that the other is the same user or root. All are close-on-exec, and -1 on failure. */
#ifndef EMBER_RECORD_SOCKET_H
#define EMBER_RECORD_SOCKET_H

#include <stdbool.h>
#include <stdint.h>

/* Accepting never blocks. `pid` may be NULL. */
int ember_socket_listen(const char *name);
int ember_socket_accept(int listener, uint32_t *pid);
int ember_socket_connect(const char *name);

/* A message is a number, and a descriptor unless that is -1. `fd` may be NULL. */
bool ember_socket_send(int socket, uint32_t number, int fd);
bool ember_socket_receive(int socket, uint32_t *number, int *fd);

/* `record` listens at this, its pid, a dash and a random number. A process sends it
 * EMBER_AREA_VERSION. Unless it is refused, it gets two answers that hold its button: one with the
 * doorbell's file, and one with its own. */
#define EMBER_RECORDER_SOCKET_PREFIX "emberline-record-"

/* A Haskell process sends this to the same socket. An answer tells it to write an eventlog. The
 * answer is 1 with the file to write it to, or else 0. */
#define EMBER_EVENTLOG_REQUEST UINT32_MAX

/* Where a flight recorder listens for `emberline flush`. It answers with 0 or an errno. */
struct ember_socket_name {
    char text[48];
};
struct ember_socket_name ember_flush_socket(uint32_t pid);

#endif
