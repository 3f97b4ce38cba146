#include "record/common/socket.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "record/common/system.h"

static socklen_t address_of(const char *name, struct sockaddr_un *address)
{
    const size_t length = strnlen(name, sizeof address->sun_path - 1);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path + 1, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

static int fail(int fd, int error)
{
    ember_close(fd);
    errno = error;
    return -1;
}

static int check_peer(int fd, uint32_t *pid)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
        (peer.uid != geteuid() && peer.uid != 0 && (pid != NULL || geteuid() != 0)))
        return fail(fd, EPERM);
    if (pid != NULL)
        *pid = (uint32_t)peer.pid;
    return fd;
}

int ember_socket_listen(const char *name)
{
    struct sockaddr_un address;
    const socklen_t size = address_of(name, &address);
    const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && (bind(fd, (struct sockaddr *)&address, size) != 0 || listen(fd, SOMAXCONN) != 0))
        return fail(fd, errno);
    return fd;
}

int ember_socket_accept(int listener, uint32_t *pid)
{
    uint32_t ignored;
    const int fd = (int)syscall(SYS_accept4, listener, NULL, NULL, SOCK_CLOEXEC);
    return fd < 0 ? -1 : check_peer(fd, pid != NULL ? pid : &ignored);
}

int ember_socket_connect(const char *name)
{
    struct sockaddr_un address;
    const socklen_t size = address_of(name, &address);
    const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    return syscall(SYS_connect, fd, &address, size) == 0 ? check_peer(fd, NULL) : fail(fd, errno);
}

union control {
    char bytes[CMSG_SPACE(sizeof(int))];
    size_t alignment;
};

bool ember_socket_send(int socket, uint32_t number, int fd)
{
    union control control = {{0}};
    struct iovec part = {&number, sizeof number};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    if (fd >= 0) {
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
        struct cmsghdr *const header = CMSG_FIRSTHDR(&message);
        header->cmsg_len = CMSG_LEN(sizeof fd);
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(header), &fd, sizeof fd);
    }
    return syscall(SYS_sendmsg, socket, &message, MSG_NOSIGNAL) == sizeof number;
}

bool ember_socket_receive(int socket, uint32_t *number, int *fd)
{
    union control control = {{0}};
    struct iovec part = {number, sizeof *number};
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = fd != NULL ? sizeof control : 0};
    long size;
    do
        size = syscall(SYS_recvmsg, socket, &message, MSG_CMSG_CLOEXEC);
    while (size < 0 && errno == EINTR);

    if (fd != NULL) {
        const struct cmsghdr *const header = size > 0 ? CMSG_FIRSTHDR(&message) : NULL;
        *fd = -1;
        if (header != NULL && header->cmsg_type == SCM_RIGHTS)
            memcpy(fd, CMSG_DATA(header), sizeof *fd);
    }
    return size == sizeof *number;
}

struct ember_socket_name ember_flush_socket(uint32_t pid)
{
    struct ember_socket_name name;
    snprintf(name.text, sizeof name.text, "emberline-flush-%u", pid);
    return name;
}
