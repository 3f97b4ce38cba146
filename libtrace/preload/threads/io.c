/* Calls on descriptors that can block. */
#include <fcntl.h>
#include <netdb.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "preload/threads/probe.h"

/* What _FORTIFY_SOURCE calls instead. */
ssize_t __read_chk(int fd, void *to, size_t size, size_t room);
ssize_t __pread_chk(int fd, void *to, size_t size, off_t at, size_t room);
ssize_t __pread64_chk(int fd, void *to, size_t size, off64_t at, size_t room);
ssize_t __recv_chk(int fd, void *to, size_t size, size_t room, int flags);
ssize_t __recvfrom_chk(int fd, void *to, size_t size, size_t room, int flags, __SOCKADDR_ARG peer,
                       socklen_t *peer_size);

#define WRAP_INPUT(type, name, parameters, arguments)                                              \
    WRAP_PROBED(type, name, parameters, arguments, true, fd, true)
#define WRAP_IO(type, name, parameters, arguments)                                                 \
    WRAP_PROBED(type, name, parameters, arguments, true, fd, false)
#define WRAP_RECEIVE(type, name, parameters, arguments)                                            \
    WRAP_PROBED(type, name, parameters, arguments, (flags & MSG_DONTWAIT) == 0, fd, true)

/* Each of these comes for both sizes of offset. */
#define WRAP_IO_AT(name, data, count_type)                                                         \
    WRAP_IO(ssize_t, name, (int fd, data, count_type count, off_t at), (fd, bytes, count, at))     \
    WRAP_IO(ssize_t, name##64, (int fd, data, count_type count, off64_t at), (fd, bytes, count, at))

/* clang-format off */
WRAP_INPUT(ssize_t, read, (int fd, void *to, size_t size), (fd, to, size))
WRAP_INPUT(ssize_t, __read_chk, (int fd, void *to, size_t size, size_t room), (fd, to, size, room))
WRAP_INPUT(ssize_t, readv, (int fd, const struct iovec *parts, int count), (fd, parts, count))
WRAP_IO(ssize_t, write, (int fd, const void *from, size_t size), (fd, from, size))
WRAP_IO(ssize_t, writev, (int fd, const struct iovec *parts, int count), (fd, parts, count))

WRAP_IO_AT(pread, void *bytes, size_t)
WRAP_IO_AT(pwrite, const void *bytes, size_t)
WRAP_IO_AT(preadv, const struct iovec *bytes, int)
WRAP_IO_AT(pwritev, const struct iovec *bytes, int)
WRAP_IO(ssize_t, __pread_chk, (int fd, void *to, size_t size, off_t at, size_t room),
        (fd, to, size, at, room))
WRAP_IO(ssize_t, __pread64_chk, (int fd, void *to, size_t size, off64_t at, size_t room),
        (fd, to, size, at, room))

WRAP_IO(ssize_t, sendfile, (int fd, int from, off_t *at, size_t size), (fd, from, at, size))
WRAP_IO(ssize_t, sendfile64, (int fd, int from, off64_t *at, size_t size), (fd, from, at, size))
WRAP_IO(ssize_t, splice,
        (int fd, off64_t *at, int to, off64_t *to_at, size_t size, unsigned flags),
        (fd, at, to, to_at, size, flags))
WRAP_IO(ssize_t, copy_file_range,
        (int fd, off64_t *at, int to, off64_t *to_at, size_t size, unsigned flags),
        (fd, at, to, to_at, size, flags))
WRAP_IO(int, fsync, (int fd), (fd))
WRAP_IO(int, fdatasync, (int fd), (fd))
WRAP_IO(int, flock, (int fd, int operation), (fd, operation))
WRAP_PROBED(int, msync, (void *start, size_t size, int flags), (start, size, flags), true, -1, false)

WRAP_INPUT(int, accept, (int fd, __SOCKADDR_ARG peer, socklen_t *size), (fd, peer, size))
WRAP_INPUT(int, accept4, (int fd, __SOCKADDR_ARG peer, socklen_t *size, int flags),
           (fd, peer, size, flags))
WRAP_IO(int, connect, (int fd, __CONST_SOCKADDR_ARG peer, socklen_t size), (fd, peer, size))
WRAP_RECEIVE(ssize_t, recv, (int fd, void *to, size_t size, int flags), (fd, to, size, flags))
WRAP_RECEIVE(ssize_t, __recv_chk, (int fd, void *to, size_t size, size_t room, int flags),
             (fd, to, size, room, flags))
WRAP_RECEIVE(ssize_t, recvfrom,
             (int fd, void *to, size_t size, int flags, __SOCKADDR_ARG peer, socklen_t *peer_size),
             (fd, to, size, flags, peer, peer_size))
WRAP_RECEIVE(ssize_t, __recvfrom_chk,
             (int fd, void *to, size_t size, size_t room, int flags, __SOCKADDR_ARG peer,
              socklen_t *peer_size),
             (fd, to, size, room, flags, peer, peer_size))
WRAP_RECEIVE(ssize_t, recvmsg, (int fd, struct msghdr *message, int flags), (fd, message, flags))
WRAP_IO(ssize_t, send, (int fd, const void *from, size_t size, int flags), (fd, from, size, flags))
WRAP_IO(ssize_t, sendto,
        (int fd, const void *from, size_t size, int flags, __CONST_SOCKADDR_ARG peer,
         socklen_t peer_size),
        (fd, from, size, flags, peer, peer_size))
WRAP_IO(ssize_t, sendmsg, (int fd, const struct msghdr *message, int flags), (fd, message, flags))
WRAP_PROBED(int, getaddrinfo,
            (const char *host, const char *service, const struct addrinfo *hints,
             struct addrinfo **found),
            (host, service, hints, found), true, -1, false)
/* clang-format on */
